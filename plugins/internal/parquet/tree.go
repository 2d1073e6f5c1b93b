package parquet

import "github.com/dray-sync/dray/plugins/internal/columnar"

// tree is the Tree of a [columnar.File].
func (r *reader) tree() []columnar.Node {
	var columns []columnar.Node
	for _, column := range r.columns {
		columns = append(columns, r.treeOf(column))
	}
	return columns
}

func (r *reader) treeOf(s shape) columnar.Node {
	n := columnar.Node{ID: int(s.id), Name: s.name, Form: s.form}
	if s.form == "" {
		_, n.Kind = s.leafType(r.WallClocks)
	}
	for _, member := range s.members {
		n.Members = append(n.Members, r.treeOf(member))
	}
	return n
}
