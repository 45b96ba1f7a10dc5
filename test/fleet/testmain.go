package fleet

import (
	"context"
	"errors"
	"fmt"
	"os"
)

// RunTests is the body of a TestMain: it starts a fleet, lets setUp prepare it,
// runs the tests and returns the exit code. A missing program skips the tests,
// except with CI=true.
func RunTests(run func() int, options Options, setUp func(context.Context, *Fleet) error) int {
	ctx := context.Background()
	code := 1
	f, err := New(ctx, options)
	if err == nil {
		if err = setUp(ctx, f); err == nil {
			code = run()
		}
		err = errors.Join(err, f.Stop())
	}
	switch {
	case err == nil:
		return code
	case errors.Is(err, ErrMissingProgram) && os.Getenv("CI") != "true":
		fmt.Println("SKIP:", err)
		return 0
	default:
		fmt.Println("FAIL:", err)
		return 1
	}
}
