package mongodb

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/wait"
)

// refusal is a statement that the server did not take because of its data.
type refusal struct {
	statement
	cause mongo.WriteError
}

// deliver sends one command, and rejects the rows that the server refuses.
func (s *sink) deliver(ctx context.Context, b *engine.Batch, statements []statement) error {
	refused, err := s.send(ctx, statements)
	if err == nil && s.generation > 0 && slices.ContainsFunc(refused, refusal.isDuplicate) {
		refused, err = s.excuseOwnDuplicates(ctx, refused)
	}
	if err != nil {
		return err
	}
	for _, each := range refused {
		if err := s.reject(b, each.row, each.column(), each.reason()); err != nil {
			return err
		}
	}
	return nil
}

// excuseOwnDuplicates leaves those refusals that an earlier attempt at this task has not caused.
func (s *sink) excuseOwnDuplicates(ctx context.Context, refused []refusal) ([]refusal, error) {
	switch {
	case s.keyColumn >= 0:
		return refused, nil
	case s.ids == nil:
		return s.withoutStored(ctx, refused)
	}
	// A command that was still on its way may have landed since this attempt began.
	if err := s.removeEarlier(ctx); err != nil {
		return nil, err
	}
	var again []statement
	for _, each := range refused {
		again = append(again, each.statement)
	}
	return s.send(ctx, again)
}

// withoutStored drops the refusals of documents that the collection has, byte for byte.
func (s *sink) withoutStored(ctx context.Context, refused []refusal) ([]refusal, error) {
	var ids []bson.RawValue
	for _, each := range refused {
		if each.isDuplicate() {
			ids = append(ids, each.body.Lookup(idField))
		}
	}
	cursor, err := s.collection.Find(ctx, where(idField, "$in", ids))
	if err != nil {
		return nil, err
	}
	defer closeCursor(ctx, cursor)
	stored := map[[sha256.Size]byte]bool{}
	for cursor.Next(ctx) {
		stored[sha256.Sum256(cursor.Current)] = true
	}
	isStored := func(r refusal) bool { return r.isDuplicate() && stored[sha256.Sum256(r.body)] }
	return slices.DeleteFunc(refused, isStored), cursor.Err()
}

// send builds the command itself, since the driver's own inserts decode and copy each document.
func (s *sink) send(ctx context.Context, statements []statement) ([]refusal, error) {
	if err := cmp.Or(ctx.Err(), s.attempt.Fence.Check(ctx)); err != nil {
		return nil, err
	}
	verb, list := "insert", "documents"
	if s.keyColumn >= 0 {
		verb, list = "update", "updates"
	}
	start, command := bsoncore.AppendDocumentStart(s.command[:0])
	command = bsoncore.AppendStringElement(command, verb, s.CollectionName)
	command = bsoncore.AppendBooleanElement(command, "ordered", false)
	command = bsoncore.AppendDocumentElement(command, "writeConcern", s.concern)
	array, command := bsoncore.AppendArrayElementStart(command, list)
	for i, each := range statements {
		command = strconv.AppendInt(append(command, byte(bson.TypeEmbeddedDocument)), int64(i), 10)
		command = append(append(command, 0), each.body...)
	}
	command, _ = bsoncore.AppendArrayEnd(command, array) // It fails only for a start that is none.
	s.command, _ = bsoncore.AppendDocumentEnd(command, start)

	s.sent = true
	// The server finishes a command whether or not its client waits, and only then can its documents be removed.
	lasting, cancel := wait.Outlive(ctx, tidyingTime)
	defer cancel()
	err := s.collection.Database().RunCommand(lasting, bson.Raw(s.command)).Err()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return refusalsIn(err, statements)
}

// refusalsIn fails if a reply has any error that is not a document's own, such as a member stepping down.
func refusalsIn(err error, statements []statement) (refused []refusal, _ error) {
	reply, ok := errors.AsType[mongo.WriteException](err)
	if !ok {
		return nil, err
	}
	if reply.WriteConcernError != nil {
		return nil, mongo.WriteException{WriteConcernError: reply.WriteConcernError}
	}
	for _, cause := range reply.WriteErrors {
		if !isDocumentsFault(cause.Code) || cause.Index < 0 || cause.Index >= len(statements) {
			return nil, fmt.Errorf("the server did not take a document (code %d): %w", cause.Code, cause)
		}
		refused = append(refused, refusal{statements[cause.Index], cause})
	}
	return refused, nil
}

func isDocumentsFault(code int) bool {
	switch code {
	case codeDuplicateKey, codeBadValue,
		15, 10334, 17280, 17419, 17420, // It is too deep or too large, or a key of it is.
		52, 53, 54, 55, 56, 57, // A field has a name, or _id a value, that is not allowed.
		61, 66, // It lacks the shard key, or would change _id.
		121,                           // The collection's validator refuses it.
		171, 201, 16755, 16756, 16766, // An index cannot take its arrays or its shapes.
		17261, 17262: // A text index does not know its language.
		return true
	}
	return false
}

func (r refusal) isDuplicate() bool { return r.cause.Code == codeDuplicateKey }

// column is known where a unique index of one field refused the row.
func (r refusal) column() string {
	pattern, _ := r.cause.Raw.Lookup("keyPattern").DocumentOK()
	if fields, _ := pattern.Elements(); len(fields) == 1 {
		return fields[0].Key()
	}
	return ""
}

func (r refusal) reason() string {
	// The server leaves out the messages once a reply has many.
	message := cmp.Or(r.cause.Message, fmt.Sprintf("the server refused it with code %d", r.cause.Code))
	if details, ok := r.cause.Details.Lookup("details").DocumentOK(); ok {
		message += ": " + shown(bson.RawValue{Type: bson.TypeEmbeddedDocument, Value: details})
	}
	return message
}
