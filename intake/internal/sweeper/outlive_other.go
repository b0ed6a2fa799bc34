//go:build !unix

package sweeper

func outlive(_, _ string) (dismiss func(), err error) { return func() {}, nil }
