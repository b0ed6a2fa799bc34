package shellfs

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
)

// A description is a mode in hex, a size, a time, and a path that starts with "./".
// Two slashes end it, as a path can hold all else.
const (
	descriptionEnd = "//\n"
	// listScript describes the entries of the folders in its arguments. One that goes
	// away meanwhile is no failure.
	listScript = `if [ $flag = -c ]; then format='%f %s %Y %n//'; else format='%Xp %z %m %N//'; fi
		{ why=$(find "$@" ! -name . -prune -exec stat $flag "$format" {} + 2>&1 >&4); } 4>&1 ||
			printf '%s\n' "$why" | while IFS= read -r one; do
				case $one in *'No such file or directory' | *'(os error 2)') ;; *) fail "$one" ;; esac
			done || exit`
	enterScript = `folder
		[ -r "$p" ] && cd "$p" 2>/dev/null || fail 'Permission denied'`
)

// Stat implements [filesys.Backend].
func (b backend) Stat(ctx context.Context, name string) (filesys.Info, error) {
	command := b.command("stat", name, "", `facts '%f %s %Y ./-//' '%Xp %z %m ./-//' -L "$p"`)
	_, output, stop := b.stream(ctx, command, false)
	defer stop()
	infos, err := readInfos(output)
	if err != nil || len(infos) != 1 {
		return filesys.Info{}, cmp.Or(err, errGarbled)
	}
	return infos[0], nil
}

// List implements [filesys.Backend].
func (b backend) List(ctx context.Context, dir string) ([]filesys.Info, error) {
	_, output, stop := b.stream(ctx, b.command("list", dir, "", enterScript, "set -- .", listScript), false)
	defer stop()
	return readInfos(output)
}

// ListAll implements [filesys.Batcher].
func (b backend) ListAll(ctx context.Context, dir string, folders []string, visit func(filesys.Entry) error) error {
	// The links are described once more, by a mode of zero, and followed by their targets.
	each := program(`for one; do shift; [ ! -d "$one" ] || set -- "$@" "$one/."; done
		[ $# != 0 ] || exit 0`, listScript, `find "$@" ! -name . -prune -type l -exec sh -c 'for link; do
			target=$(readlink "$link" && echo .) && printf "0 0 0 %s//\n%s\000" "$link" "${target%?.}"
		done; :' sh {} + 2>/dev/null || :`)
	command := b.command("list", dir, assign("each", each), `[ -d "$p" ] || exit 0`, enterScript,
		`xargs -0 -n 200 sh -c "$each" sh`)
	command.Stdin = nameList(folders, "\x00")
	_, output, stop := b.stream(ctx, command, false)
	defer stop()
	for r := bufio.NewReader(output); ; {
		info, err := readInfo(r)
		entry := filesys.Entry{Info: info}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case info.Mode.Type() == fs.ModeSymlink:
			continue
		case info.Mode == modeOfTarget:
			target, err := r.ReadSlice(0)
			if err != nil {
				return errGarbled
			}
			entry.Mode, entry.Target = fs.ModeSymlink|fs.ModePerm, string(target[:len(target)-1])
		}
		// find was given "./folder/.", and its own names are not to be cleaned.
		folder, base := path.Split(entry.Name)
		entry.Name = strings.TrimPrefix(strings.TrimSuffix(folder, "./"), "./") + base
		if err := visit(entry); err != nil {
			return err
		}
	}
}

// modeOfTarget marks a description that a link's target follows.
const modeOfTarget = fs.ModeIrregular

// nameList returns names as paths that cannot pass for options, each with an ending.
func nameList(names []string, ending string) io.Reader {
	var list bytes.Buffer
	for _, name := range names {
		list.WriteString("./" + name + ending)
	}
	return &list
}

// Excerpt implements [filesys.Batcher].
func (b backend) Excerpt(ctx context.Context, name string, w hostfs.Window) (filesys.Info, hostfs.Excerpt, error) {
	variables := fmt.Sprintf("line=%d offset=%d before=%d length=%d;", w.Line, w.Offset, w.Before, w.Length)
	_, output, stop := b.stream(ctx, b.command("read", name, variables, excerptScript), false)
	defer stop()
	r := bufio.NewReader(output)
	info, err := readInfo(r)
	if err != nil {
		return info, hostfs.Excerpt{}, garbledIfEnded(err)
	}
	e := hostfs.Excerpt{Size: info.Size}
	if info.Mode.IsRegular() {
		place, err := r.ReadSlice('\n')
		if err != nil {
			return info, e, garbledIfEnded(err)
		}
		if _, err := fmt.Sscan(string(place), &e.Offset, &e.Line); err != nil || e.Offset < 0 || e.Line < 0 {
			return info, e, errGarbled
		}
	}
	var data bytes.Buffer
	before := int(min(e.Offset, int64(w.Before)))
	if _, err := io.CopyN(b.op.Meter(ctx, &data), r, int64(before+w.Length)+1); !errors.Is(err, io.EOF) {
		return info, e, cmp.Or(err, errGarbled)
	}
	e.Data, e.Start = data.Bytes(), min(before, data.Len())
	return info, e, nil
}

func garbledIfEnded(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, bufio.ErrBufferFull) {
		return errGarbled
	}
	return err
}

// readInfos reads descriptions, up to as many as a listing may hold.
func readInfos(output io.Reader) (infos []filesys.Info, _ error) {
	const maxName = 1024
	for r := bufio.NewReader(output); ; {
		switch info, err := readInfo(r); {
		case errors.Is(err, io.EOF):
			return infos, nil
		case err != nil || len(info.Name) > maxName:
			return nil, cmp.Or(err, errGarbled)
		case len(infos) == filesys.MaxEntries:
			return nil, filesys.ErrTooMany
		default:
			infos = append(infos, info)
		}
	}
}

// readInfo reads one description, or returns [io.EOF] at the clean end of the output.
func readInfo(r *bufio.Reader) (filesys.Info, error) {
	var text []byte
	for !bytes.HasSuffix(text, []byte(descriptionEnd)) {
		line, err := r.ReadSlice('\n')
		switch text = append(text, line...); {
		case len(text) > maxText:
			return filesys.Info{}, errGarbled
		case err == nil, errors.Is(err, bufio.ErrBufferFull):
		case len(text) == 0:
			return filesys.Info{}, err
		default:
			return filesys.Info{}, garbledIfEnded(err)
		}
	}
	fields := strings.SplitN(string(text[:len(text)-len(descriptionEnd)]), " ", 4)
	if len(fields) < 4 {
		return filesys.Info{}, errGarbled
	}
	mode, badMode := strconv.ParseUint(fields[0], 16, 32)
	size, badSize := strconv.ParseUint(fields[1], 10, 63)
	seconds, badTime := strconv.ParseInt(fields[2], 10, 64)
	if errors.Join(badMode, badSize, badTime) != nil {
		return filesys.Info{}, errGarbled
	}
	info := filesys.Info{
		Name: strings.TrimPrefix(fields[3], "./"), Size: int64(size),
		Mode: filesys.FromUnix(uint32(mode)), ModTime: time.Unix(seconds, 0),
	}
	if mode == 0 {
		info.Mode = modeOfTarget
	}
	return info, nil
}
