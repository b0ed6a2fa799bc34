package screen

import (
	"image/color"

	uv "github.com/charmbracelet/ultraviolet"
)

// minPanel is how many rows make a coloured area a window or a backdrop, and not a highlight.
const minPanel = 3

// A background is what lies behind a cell's character. The zero value is the terminal's own.
type background struct {
	color   color.Color
	reverse bool
}

func backgroundOf(cell *uv.Cell) background {
	if cell.Style.Attrs&uv.AttrReverse != 0 {
		return background{reverse: true}
	}
	return background{color: cell.Style.Bg}
}

// highlights returns, for each cell, its background if that sets it apart: reverse
// video, or a colour on a small area, such as a selected button or a row of a list.
func highlights(rows []row) [][]background {
	backgrounds, seen := make([][]background, len(rows)), make([][]bool, len(rows))
	for y, cells := range rows {
		backgrounds[y], seen[y] = make([]background, len(cells)), make([]bool, len(cells))
		for x, cell := range cells {
			if backgrounds[y][x] = backgroundOf(cell); cell.Width == 0 && x > 0 {
				backgrounds[y][x] = backgrounds[y][x-1] // the second half of a wide character
			}
		}
	}
	for y := range backgrounds {
		for x, behind := range backgrounds[y] {
			if seen[y][x] || behind.color == nil {
				continue
			}
			if cells, bottom := area(backgrounds, seen, uv.Pos(x, y)); bottom-y+1 >= minPanel {
				for _, at := range cells {
					backgrounds[at.Y][at.X] = background{}
				}
			}
		}
	}
	return backgrounds
}

// area returns the cells that start is joined to by its background, and their last row.
func area(backgrounds [][]background, seen [][]bool, start uv.Position) (cells []uv.Position, bottom int) {
	bounds, behind := uv.Rect(0, 0, len(backgrounds[0]), len(backgrounds)), backgrounds[start.Y][start.X]
	cells, seen[start.Y][start.X] = []uv.Position{start}, true
	for i := 0; i < len(cells); i++ {
		bottom = max(bottom, cells[i].Y)
		for _, step := range []uv.Position{{X: -1}, {X: 1}, {Y: -1}, {Y: 1}} {
			if at := cells[i].Add(step); at.In(bounds) && !seen[at.Y][at.X] && backgrounds[at.Y][at.X] == behind {
				cells, seen[at.Y][at.X] = append(cells, at), true
			}
		}
	}
	return cells, bottom
}
