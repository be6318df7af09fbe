package step

import (
	"context"
	"errors"
)

func bake(context.Context, *pass) (string, error) { return "", errors.ErrUnsupported }
