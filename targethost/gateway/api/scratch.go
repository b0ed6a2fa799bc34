package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/localfile"
)

// The calls in this file take an agent's token, and reach its run's scratch folder.

// fileLimit is how long one file may take.
const fileLimit = time.Hour

// A File is one in a scratch folder.
type File struct {
	// Name is its path from what was listed or copied, or "." if it is that itself.
	Name string      `json:"name"`
	Size int64       `json:"size"`
	Mode fs.FileMode `json:"mode"`
	// Link marks what is no plain file, such as a symbolic link. It is not copied.
	Link bool `json:"link,omitempty"`
}

// Files lists the file or the folder with that name in the scratch folder.
func (c *Client) Files(ctx context.Context, name string) ([]File, error) {
	return call[[]File](ctx, c, http.MethodGet, "/v1/scratch?under="+url.QueryEscape(name), nil)
}

// RemoveFiles removes a file or a folder from the scratch folder.
func (c *Client) RemoveFiles(ctx context.Context, name string) error {
	return c.Do(ctx, http.MethodDelete, "/v1/scratch"+segment(name), nil, nil)
}

// Upload copies a local file, or a folder's files, to name in the scratch folder,
// and returns what it met.
func (c *Client) Upload(ctx context.Context, local, name string) (files []File, err error) {
	if local, err = filepath.EvalSymlinks(local); err != nil {
		return nil, localFailure(err)
	}
	err = filepath.WalkDir(local, func(at string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		relative, notBelow := filepath.Rel(local, at)
		info, err := entry.Info()
		if err = cmp.Or(err, notBelow); err != nil {
			return err
		}
		file := File{filepath.ToSlash(relative), info.Size(), info.Mode().Perm(), !info.Mode().IsRegular()}
		if files = append(files, file); file.Link {
			return nil
		}
		return c.uploadFile(ctx, at, path.Join(name, file.Name), file)
	})
	return files, localFailure(err)
}

func (c *Client) uploadFile(ctx context.Context, local, name string, file File) error {
	ctx, cancel := context.WithTimeout(ctx, fileLimit)
	defer cancel()
	content, err := os.Open(local)
	if err != nil {
		return err
	}
	defer content.Close()
	request, err := http.NewRequestWithContext(ctx, http.MethodPut,
		c.URL(fmt.Sprintf("/v1/scratch%s?mode=%o", segment(name), uint32(file.Mode))), content)
	if err != nil {
		return err
	}
	request.ContentLength = file.Size
	body, err := c.send(request)
	if err != nil {
		return err
	}
	return body.Close()
}

// Download copies a file, or a folder's files, from the scratch folder to local,
// and returns what it met. Each file is replaced whole, and none outside local.
func (c *Client) Download(ctx context.Context, name, local string) ([]File, error) {
	files, err := c.Files(ctx, name)
	if err != nil {
		return nil, err
	}
	dir, base := local, ""
	if len(files) == 1 && files[0].Name == "." {
		dir, base = filepath.Dir(local), filepath.Base(local)
		if info, err := os.Stat(local); err == nil && info.IsDir() {
			dir, base = local, path.Base(name)
		}
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, localFailure(err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, localFailure(err)
	}
	defer root.Close()
	for _, file := range files {
		if file.Link {
			continue
		}
		err := c.downloadFile(ctx, path.Join(name, file.Name), root, cmp.Or(base, file.Name), file.Mode)
		if err != nil {
			return nil, localFailure(err)
		}
	}
	return files, nil
}

func (c *Client) downloadFile(ctx context.Context, name string, root *os.Root, local string, mode fs.FileMode) error {
	ctx, cancel := context.WithTimeout(ctx, fileLimit)
	defer cancel()
	body, err := c.open(ctx, http.MethodGet, "/v1/scratch"+segment(name), nil)
	if err != nil {
		return err
	}
	defer body.Close()
	return localfile.ReplaceIn(root, local, mode&^0o022, body) // no server decides who else may write here
}

// localFailure gives a code to a failure that has none.
func localFailure(err error) error {
	if _, coded := errors.AsType[*fault.Error](err); coded || err == nil {
		return err
	}
	code := fault.Failed
	if errors.Is(err, fs.ErrNotExist) {
		code = fault.NotFound
	}
	return code.Errorf("the copy stopped: %w", err).Next("Check the local path, and copy again")
}
