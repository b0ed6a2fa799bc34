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
	// listScript describes the entries of the folders in its arguments.
	listScript = `export flag describe
		find "$@" ! -name . -prune -exec sh -c "$describe" sh {} + || exit`
	enterScript = `folder
		[ -r "$p" ] && cd "$p" 2>/dev/null || exit 99`
	// listTries allows for find, which fails if an entry goes away in the moment that it looks.
	listTries = 4
)

// Stat implements [filesys.Backend].
func (b backend) Stat(ctx context.Context, name string) (filesys.Info, error) {
	command := b.command("stat", name, "", `facts '%f %s %Y ./-//' '%Xp %z %m ./-//' -L "$p" || unreadable`)
	_, output, stop := b.stream(ctx, command, false)
	defer stop()
	infos, err := readInfos(output)
	if err != nil || len(infos) != 1 {
		return filesys.Info{}, cmp.Or(err, errGarbled)
	}
	return infos[0], nil
}

// List implements [filesys.Backend].
func (b backend) List(ctx context.Context, dir string) (infos []filesys.Info, err error) {
	command := b.command("list", dir, describeVariable(), enterScript, "set -- .", listScript)
	for range listTries {
		_, output, stop := b.stream(ctx, command, false)
		infos, err = readInfos(output)
		stop()
		if _, unexplained := errors.AsType[complaint](err); !unexplained {
			break
		}
	}
	return infos, err
}

func describeVariable() string { return assign("describe", compact(describeScript)) }

// ListAll implements [filesys.Batcher].
func (b backend) ListAll(ctx context.Context, dir string, folders []string, visit func(filesys.Entry) error) error {
	// The links are described once more, by a mode of zero, and followed by their targets.
	each := compact(`for one; do shift; [ ! -d "$one" ] || set -- "$@" "$one/."; done
		[ $# != 0 ] || exit 0`, listScript, `find "$@" ! -name . -prune -type l -exec sh -c 'for link; do
			target=$(readlink "$link" && echo .) && printf "0 0 0 %s//\n%s\000" "$link" "${target%?.}"
		done; :' sh {} + 2>/dev/null || :`)
	command := b.command("list", dir, assign("each", each)+describeVariable(), `[ -d "$p" ] || exit 0`, enterScript,
		`export flag describe; xargs -0 -n 200 sh -c "$each" sh`)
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
	length := int64(before + w.Length)
	if n, err := io.CopyN(b.op.Meter(ctx, &data), r, length+1); !errors.Is(err, io.EOF) && !isWhole(err, n, length) {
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
