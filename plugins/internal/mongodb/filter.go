package mongodb

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// doc is a document of one field.
func doc(key string, value any) bson.D { return bson.D{{Key: key, Value: value}} }

// allOf matches what each of the filters matches. An empty one matches all.
func allOf(filters ...bson.Raw) bson.Raw {
	filters = slices.DeleteFunc(slices.Clone(filters), isEmpty)
	switch len(filters) {
	case 0:
		return encode(bson.D{})
	case 1:
		return filters[0]
	}
	return encode(doc("$and", filters))
}

func isEmpty(filter bson.Raw) bool { return len(filter) <= len("\x05\x00\x00\x00\x00") }

// where is the filter {field: {operator: value}}.
func where(field, operator string, value any) bson.Raw {
	return encode(doc(field, doc(operator, value)))
}

func encode(document bson.D) bson.Raw {
	raw, _ := bson.Marshal(document) // Names have been checked, and the values are the driver's own.
	return raw
}
