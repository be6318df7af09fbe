package step

import (
	"context"
	"errors"
)

func integrationTest(context.Context, *pass) (string, error) { return "", errors.ErrUnsupported }
