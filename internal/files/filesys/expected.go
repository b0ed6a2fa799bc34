package filesys

import "context"

type expectedKey struct{}

// Expecting holds the one change under ctx to what it may destroy, as [Change.IfSum] holds a write.
// Otherwise that fails with [ErrChanged].
//
// Remove takes the sum of its regular file, and RemoveAll one for each name, where "" allows
// anything. Rename takes hostfs.NoFile.
func Expecting(ctx context.Context, sums ...string) context.Context {
	return context.WithValue(ctx, expectedKey{}, sums)
}

// Expected returns what [Expecting] was given for a change's name at index, or "".
func Expected(ctx context.Context, index int) string {
	if sums, _ := ctx.Value(expectedKey{}).([]string); index < len(sums) {
		return sums[index]
	}
	return ""
}
