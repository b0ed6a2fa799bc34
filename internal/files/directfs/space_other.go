//go:build !linux && !darwin

package directfs

func lacks(file, int64) bool { return false }
