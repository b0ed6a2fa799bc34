// Package mask takes secrets out of text and streams.
//
//	m := mask.New(mask.NewSecret("server.password", password))
//	w := m.Writer(os.Stdout)
//	defer w.Close()
//
// Each secret written to w comes out as [masked:NAME], and all else as it was.
// A secret is found in plain text, inside base64 or hex (wrapped or not), in a
// hex dump, in UTF-16, escaped for a URL, JSON, XML or a shell, and with colour
// escapes among its characters.
// A private key is also found a line at a time, and in another format.
//
// [Masker.WithPieces] adds secrets that a program has cut, [Masker.WithWeak] those
// too common to mask everywhere, and [Masker.WithFinder] those that nobody gave it.
//
// Whoever chooses the input and sees the output can test a whole guess, but cannot
// work towards one a character at a time. [Writer.Flush] says what a pause adds to that.
//
// [Secret] is also the type in which to hold a secret: it never prints.
package mask
