package fence_test

import (
	"errors"
	"fmt"

	"github.com/zkrecipes/zkrecipes/fence"
)

func ExampleStaleError() {
	err := fmt.Errorf("save: %w", &fence.StaleError{Resource: "order/42", Token: 256, Highest: 512})

	fmt.Println(err)
	fmt.Println(errors.Is(err, fence.ErrStale))
	if stale, ok := errors.AsType[*fence.StaleError](err); ok {
		fmt.Println(stale.Highest)
	}
	// Output:
	// save: fence: stale token 256: "order/42" has seen 512
	// true
	// 512
}
