package iceread

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"

	"github.com/apache/iceberg-go"
)

// pathID is the field id of the column in which a position delete names its data file.
const pathID = 2147483546

// scope is the data files that a delete file is for: one by its path, a partition, or else all.
type scope struct{ path, partition string }

func scopeOf(spec *iceberg.PartitionSpec, deletes iceberg.DataFile) scope {
	if deletes.ContentType() == iceberg.EntryContentEqDeletes {
		if spec.IsUnpartitioned() {
			return scope{}
		}
		return scope{partition: PartitionKey(spec, deletes)}
	}
	if path := deletes.ReferencedDataFile(); path != nil {
		return scope{path: *path}
	}
	least := deletes.LowerBoundValues()[pathID]
	if len(least) > 0 && bytes.Equal(least, deletes.UpperBoundValues()[pathID]) {
		return scope{path: string(least)}
	}
	return scope{partition: PartitionKey(spec, deletes)}
}

// scopesOver gives the scopes that hold a data file.
func scopesOver(spec *iceberg.PartitionSpec, data iceberg.DataFile) [3]scope {
	return [3]scope{{}, {partition: PartitionKey(spec, data)}, {path: data.FilePath()}}
}

// PartitionKey is the same for one partition, even if its types were promoted between two manifests.
func PartitionKey(spec *iceberg.PartitionSpec, file iceberg.DataFile) string {
	key := fmt.Append(nil, spec.ID())
	values := file.Partition()
	for _, field := range spec.Fields() {
		value := reflect.ValueOf(values[field.FieldID])
		switch {
		case !value.IsValid():
			key = append(key, " null"...)
		case value.CanInt():
			key = fmt.Append(key, " ", value.Int())
		case value.CanFloat():
			key = fmt.Append(key, " ", value.Float())
		default:
			key = fmt.Appendf(key, " %q", fmt.Sprint(value.Interface()))
		}
	}
	return string(key)
}

// equalityIDs is empty for any other file than an equality delete.
func equalityIDs(file iceberg.DataFile) []int {
	if file.ContentType() != iceberg.EntryContentEqDeletes {
		return nil
	}
	return slices.Sorted(slices.Values(file.EqualityFieldIDs()))
}
