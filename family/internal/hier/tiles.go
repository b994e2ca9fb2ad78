package hier

import "github.com/matprobe/matprobe/family"

// Tiles returns the leaves' diagonal blocks, and the two blocks between each
// pair of siblings. rank gives that of the block in the rows of a node's child:
// 0 for the left one and 1 for the right.
func (t *Tree) Tiles(rank func(node, child int) int) (tiles []family.Tile) {
	for i, v := range t.Nodes {
		if v.IsLeaf() {
			tiles = append(tiles, family.Tile{Row: v.Lo, Col: v.Lo, Rows: v.Size(), Cols: v.Size(), Dense: true})
			continue
		}
		for c := range 2 {
			rows, cols := t.Nodes[v.Left+c], t.Nodes[v.Left+1-c]
			tiles = append(tiles, family.Tile{Row: rows.Lo, Col: cols.Lo, Rows: rows.Size(), Cols: cols.Size(), Rank: rank(i, c)})
		}
	}
	return tiles
}
