package step

import (
	"context"
	"errors"
)

func customStep(context.Context, *pass) (string, error) { return "", errors.ErrUnsupported }
