//go:build unix

package display

import "os"

func enableEscapes(*os.File) bool { return true }
