package tools

import (
	"context"
	"io"
	"path/filepath"
	"strings"
	"sync"

	"github.com/hostlink-sdk/hostlink/internal/files/staging"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
)

// maxSkipped is the most names of skipped entries in a result.
const maxSkipped = 100

type copyArgs struct {
	Local  string `json:"local" tool:"short" jsonschema:"inside the scratch folder"`
	Remote string `json:"remote" tool:"base64,short"`
	Sudo   bool   `json:"sudo,omitempty"`
}

func (args copyArgs) request() Request {
	return Request{Path: args.Remote, Detail: "local " + args.Local, Sudo: args.Sudo}
}

type copyResult struct {
	Files   int      `json:"files"`
	Bytes   int64    `json:"bytes"`
	Masked  int      `json:"masked,omitempty"`
	Skipped []string `json:"skipped,omitempty"`
}

func resultOfCopy(copied hostfs.Copied) copyResult {
	return copyResult{Files: copied.Files, Bytes: copied.Bytes, Skipped: copied.Skipped[:min(len(copied.Skipped), maxSkipped)]}
}

// inScratch returns local as a path from the scratch folder. The folder's root
// confines it, links and all; this only lets an absolute path name what is inside.
func (c *Call) inScratch(local string) string {
	scratch, err := filepath.Abs(c.set.Scratch())
	if rest, inside := strings.CutPrefix(local, scratch); err == nil && inside && (rest == "" || filepath.ToSlash(rest)[0] == '/') {
		return "." + rest
	}
	return local
}

func (c *Call) copyOptions(ctx context.Context) hostfs.CopyOptions {
	report := progress(ctx)
	return hostfs.CopyOptions{Root: c.set.scratch, Progress: func(done, total int64) { report(Progress{done, total}) }}
}

func putTool() Tool {
	return New(Spec[copyArgs]{
		Name:        "host_put",
		Description: "Upload a file or folder of any size. A folder's content goes to remote itself and joins what is there.",
		Effect:      Writes,
		WritesFiles: true,
		Request:     copyArgs.request,
		Digest: func(ctx context.Context, c *Call, args copyArgs) (string, error) {
			frozen, err := c.freeze(ctx, args.Local)
			if err != nil {
				return "", err
			}
			defer frozen.remove()
			c.approvedMode = frozen.mode
			return frozen.digest, nil
		},
	}, func(ctx context.Context, c *Call, args copyArgs) (copyResult, error) {
		local, options := c.inScratch(args.Local), c.copyOptions(ctx)
		if c.approvedDigest != "" {
			frozen, err := c.freeze(ctx, args.Local)
			if err != nil {
				return copyResult{}, err
			}
			defer frozen.remove()
			if frozen.digest != c.approvedDigest || frozen.mode != c.approvedMode {
				return copyResult{}, ErrApprovalDenied.Errorf("%s has changed since it was shown for approval, so nothing was sent", args.Local).
					Next("Call again, and leave it as it is meanwhile")
			}
			local, options.Root = frozen.name, frozen.root
		}
		options.Filter = c.uploadFilter()
		copied, err := c.files().Put(ctx, local, args.Remote, options)
		c.entry.BytesIn = copied.Bytes
		return resultOfCopy(copied), err
	})
}

func getTool() Tool {
	return New(Spec[copyArgs]{
		Name:        "host_get",
		Description: "Download a file or folder of any size. Secrets in text are masked; a binary file that holds one is refused.",
		Effect:      Reads,
		WritesFiles: true,
		Request:     copyArgs.request,
	}, func(ctx context.Context, c *Call, args copyArgs) (copyResult, error) {
		defer staging.NoteDownload(c.set.config.Dir, c.entry.Staged)()
		var mu sync.Mutex
		counts := map[string]int{} // by file, as one may be read twice
		options := c.copyOptions(ctx)
		options.Admit = func(name string) error {
			if c.masker.String(name) != name {
				return ErrMaskedContent.Errorf("the name %s holds a secret", name).Next("Fetch that file by itself, under another local name")
			}
			return nil
		}
		options.Filter = func(path string, dst io.Writer) io.WriteCloser {
			return newDownload(c.masker, path, dst, func(count int) {
				mu.Lock()
				defer mu.Unlock()
				counts[path] = count
			})
		}
		copied, err := c.files().Get(ctx, args.Remote, c.inScratch(args.Local), options)
		c.entry.BytesOut = copied.Bytes
		result := resultOfCopy(copied)
		for _, count := range counts {
			result.Masked += count
		}
		return result, err
	})
}
