package kerberos

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
)

// storeType matches the start of "KEYRING:persistent:0", but not a Windows drive.
var storeType = regexp.MustCompile(`^[A-Za-z]{2,}:`)

// fileOf returns the path in the name of a keytab or a ticket cache, unless that is no file.
func fileOf(name string) (path string, isFile bool) {
	prefix := storeType.FindString(name)
	return name[len(prefix):], prefix == "" || strings.EqualFold(prefix, "FILE:") || strings.EqualFold(prefix, "WRFILE:")
}

// load decodes a file of secrets. It drops the decoder's error, in which gokrb5 may quote the whole file.
func load(path string, decode func([]byte) error) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	// Clipped, or gokrb5 reads on into the spare capacity.
	if err := safely(func() error { return decode(slices.Clip(data)) }); err != nil {
		return fmt.Errorf("%s is damaged, or another kind of file", path)
	}
	return nil
}

// safely turns a panic into an error: gokrb5 trusts the lengths in files and in a KDC's answers.
func safely(call func() error) (err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("malformed Kerberos data")
		}
	}()
	return call()
}
