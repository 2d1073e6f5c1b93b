package messages

import (
	"encoding/json"
	"fmt"
)

// formatVersion is carried by everything stored or sent. Adding a field does
// not raise it; changing a field's meaning does.
const formatVersion = 1

type envelope[T any] struct {
	Version int `json:"v"`
	Body    T   `json:"body"`
}

func encode[T any](body T) ([]byte, error) { return json.Marshal(envelope[T]{formatVersion, body}) }

func decode[T any](data []byte) (T, error) {
	var e envelope[T]
	err := json.Unmarshal(data, &e)
	if e.Version > formatVersion {
		err = fmt.Errorf("found state in format %d, but this Dray reads up to %d: upgrade it", e.Version, formatVersion)
	}
	return e.Body, err
}

// Counts tallies rows, field for field as the engine does.
type Counts struct {
	Read       int64 `json:"read"`
	Written    int64 `json:"written"`
	Dirty      int64 `json:"dirty"`
	Filtered   int64 `json:"filtered"`
	Bytes      int64 `json:"bytes"`
	DirtyBytes int64 `json:"dirtyBytes"`
	// UncountedFiles were copied as bytes, and their rows are in no count.
	UncountedFiles int64 `json:"uncountedFiles,omitempty"`
	// Transformed counts the rows that passed the transformers or were filtered by them. TransformFailed are among the dirty ones.
	Transformed     int64 `json:"transformed,omitempty"`
	TransformFailed int64 `json:"transformFailed,omitempty"`
}

// DirtyRow is a row that was left out, field for field as the engine has it.
type DirtyRow struct {
	Where  string    `json:"where"`
	Column string    `json:"column,omitempty"`
	Reason string    `json:"reason"`
	Values []*string `json:"values"`
}
