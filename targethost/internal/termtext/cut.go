package termtext

import "unicode/utf8"

// CharStart returns i, or the start of the character that a cut of data at i
// would split. A character that data ends in the middle of counts as split.
func CharStart(data []byte, i int) int {
	for start := i - 1; start >= 0 && start > i-utf8.UTFMax; start-- {
		if utf8.RuneStart(data[start]) {
			if _, size := utf8.DecodeRune(data[start:]); start+size > i || !utf8.FullRune(data[start:]) {
				return start
			}
			break
		}
	}
	return i
}
