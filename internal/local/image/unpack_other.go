//go:build !linux

package image

import (
	"context"
	"errors"
)

func unpack(context.Context, unpackOrder) error { return errors.New("only Linux can unpack images") }
