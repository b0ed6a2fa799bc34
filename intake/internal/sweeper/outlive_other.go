//go:build !unix

package sweeper

func outlive(string, []string) (dismiss func(), err error) { return func() {}, nil }
