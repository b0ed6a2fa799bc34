//go:build !linux && !darwin

package directfs

import "context"

func (local) lock(context.Context, string) (unlock func()) { return func() {} }
