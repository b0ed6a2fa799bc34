//go:build !linux

package intake

func guardProcess() error { return nil }
