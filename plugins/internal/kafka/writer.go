package kafka

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/inherit"
	"github.com/dray-sync/dray/plugins/internal/lacking"
)

type writer struct {
	cluster
	Column       []string `json:"column" opts:"required" example:"[\"*\"]" help:"The name of each column in a message, or a lone * for the source's names."`
	Format       string   `json:"format" default:"json" enum:"json,text,debezium,canal,,fold" help:"A message's form: a JSON object, delimited text, or a change in Debezium's or Canal's JSON."`
	KeyColumn    []string `json:"keyColumn" opts:"single" help:"The columns that make a message's key, which picks its partition. One gives its text, and several a JSON object. With changes, the primary key is used."`
	Delimiter    string   `json:"fieldDelimiter" default:"," help:"For text: what stands between values."`
	NullFormat   string   `json:"nullFormat" default:"\\N" help:"For text: what stands for NULL."`
	Transactions bool     `json:"transactions" default:"true" help:"Writes each task in one transaction, so that each row lands once. With false, a retry may repeat rows."`
	BatchSize    int      `json:"batchSize" help:"Ignored: batches are as large as the topic allows, up to 1 MB."`
	Partitions   int      `json:"partitions" help:"Ignored: as in Addax, the topic has the partitions that it was made with."`
	lacking.Refresh

	compression kgo.CompressionCodec
	// A task's transaction may last for transactionTimeout, and a batch may wait for deliveryTimeout.
	transactionTimeout, deliveryTimeout time.Duration
}

// targetSpec is what the plan has found of the topic.
type targetSpec struct {
	MaxBatchBytes int  `json:"maxBatchBytes"`
	Compacted     bool `json:"compacted,omitempty"`
	// Key has the columns of a message's key.
	Key []int `json:"key,omitempty"`
	// ChangeLog is that of the source.
	ChangeLog *engine.ChangeLog `json:"changeLog,omitempty"`
}

const (
	// defaultMaxBatchBytes is the brokers' default for max.message.bytes.
	defaultMaxBatchBytes = 1048588
	largestBatchBytes    = 32 << 20
	// changeLogColumns are dray_op and dray_position.
	changeLogColumns = 2
)

func (w *writer) Validate() error {
	if err := w.validate(); err != nil {
		return err
	}
	if w.Format == formatText && w.Delimiter == "" {
		return engine.BadKey("fieldDelimiter", "must not be empty")
	}
	codec, badCodec := w.Properties.choice("compression.type", "none", "gzip", "snappy", "lz4", "zstd")
	w.compression = map[string]kgo.CompressionCodec{
		"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
		"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
	}[codec]
	var badTransaction, badDelivery error
	// The most that brokers allow by default.
	w.transactionTimeout, badTransaction = w.Properties.milliseconds("transaction.timeout.ms", 15*time.Minute)
	w.deliveryTimeout, badDelivery = w.Properties.milliseconds("delivery.timeout.ms", 2*time.Minute)
	return cmp.Or(badCodec, badTransaction, badDelivery)
}

// Effects declares that the writer only appends.
func (w *writer) Effects() engine.Effects { return engine.Effects{MixesTables: true} }

// TakesChangeLog makes the writer an [engine.ChangeLogger].
func (w *writer) TakesChangeLog() {}

func (w *writer) Plan(ctx context.Context, env *engine.Env, src *engine.Source) (*engine.Target, error) {
	schema, err := w.schemaFor(src)
	if err != nil {
		return nil, err
	}
	spec := targetSpec{MaxBatchBytes: defaultMaxBatchBytes, ChangeLog: src.ChangeLog}
	if spec.Key, err = w.keyOf(src, schema); err != nil {
		return nil, err
	}
	client, err := w.connect(env)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	found, err := w.findTopic(ctx, client, env.Create)
	target := &engine.Target{
		Schema: schema, Delivery: engine.AtLeastOnce, Missing: errors.Is(err, kerr.UnknownTopicOrPartition),
		Identity: fmt.Sprintf("topic %s of Kafka cluster %s", w.Topic, found.cluster),
	}
	switch {
	case target.Missing && env.Create:
		return nil, engine.BadKey("topic", "%s does not exist, and the brokers do not create it: "+
			"create it with kafka-topics.sh", w.Topic)
	case target.Missing:
		target.Notes = append(target.Notes, "the topic does not exist: a run asks the brokers to create it")
	case err != nil:
		return nil, w.explain(err)
	default:
		w.readTopicConfig(ctx, env, client, &spec)
	}
	if spec.Compacted && spec.Key == nil && len(schema) > 0 {
		return nil, engine.BadKey("keyColumn", "is required, since the topic %s is compacted", w.Topic)
	}
	if w.Transactions {
		target.Delivery = engine.InTransaction
		target.Notes = append(target.Notes, fmt.Sprintf("a task must end within %s, and consumers need "+
			"isolation.level=read_committed to see each row once", w.transactionTimeout))
	}
	target.Spec, err = json.Marshal(spec)
	return target, err
}

// findTopic waits a while for a topic that the brokers are asked to create, since they do not say whether they will.
func (w *writer) findTopic(ctx context.Context, client *kgo.Client, create bool) (found topic, err error) {
	const creationTime = 10 * time.Second
	began := time.Now()
	waitErr := patiently(ctx, func() error {
		found, err = w.describe(ctx, client, create)
		if errors.Is(err, kerr.UnknownTopicOrPartition) && (!create || time.Since(began) > creationTime) {
			return nil
		}
		return err
	})
	return found, cmp.Or(waitErr, err)
}

// readTopicConfig keeps the defaults for a user who may not see the topic's settings.
func (w *writer) readTopicConfig(ctx context.Context, env *engine.Env, client *kgo.Client, spec *targetSpec) {
	described, err := kadm.NewClient(client).DescribeTopicConfigs(ctx, w.Topic)
	topic, missing := described.On(w.Topic, nil)
	if err := cmp.Or(err, missing, topic.Err); err != nil {
		env.Log.Info("the topic's settings cannot be read, so the defaults are assumed", "error", err)
		return
	}
	for _, config := range topic.Configs {
		switch config.Key {
		case "max.message.bytes":
			if size, err := strconv.Atoi(config.MaybeValue()); err == nil {
				spec.MaxBatchBytes = min(size, largestBatchBytes)
			}
		case "cleanup.policy":
			spec.Compacted = strings.Contains(config.MaybeValue(), "compact")
		}
	}
}

// schemaFor gives the source's columns under the names that the messages have.
func (w *writer) schemaFor(src *engine.Source) (engine.Schema, error) {
	schema := slices.Clone(src.Schema)
	if !slices.Equal(w.Column, []string{"*"}) {
		names := w.Column
		if src.ChangeLog != nil && len(names) == len(schema)-changeLogColumns {
			names = slices.Concat(names, schema[len(names):].Names())
		}
		schema = make(engine.Schema, len(names))
		copy(schema, src.Schema)
		for i, name := range names {
			schema[i].Name = name
		}
	}
	named := map[string]bool{}
	for i, field := range schema {
		switch {
		case w.Format == formatText:
		case field.Name == "" || field.Name == "*":
			return nil, engine.BadKey("column", "must give each column a name, since column %d has none", i+1)
		case named[field.Name]:
			return nil, engine.BadKey("column", "has %s twice: list a name of its own for each", field.Name)
		}
		named[field.Name] = true
	}
	return schema, nil
}

func (w *writer) keyOf(src *engine.Source, schema engine.Schema) (key []int, _ error) {
	if src.ChangeLog != nil {
		if len(w.KeyColumn) > 0 {
			return nil, engine.BadKey("keyColumn", "cannot go with the reader's changes, "+
				"since only the primary key keeps a row's changes in order: remove it")
		}
		return schema.PrimaryKey(), nil
	}
	for _, name := range w.KeyColumn {
		column := slices.IndexFunc(schema, func(f engine.Field) bool { return f.Name == name })
		if column < 0 && len(schema) > 0 {
			return nil, engine.BadKey("keyColumn", "has %s, which is none of the columns: %s", name,
				strings.Join(schema.Names(), ", "))
		}
		key = append(key, column)
	}
	return key, nil
}

// ReadBack has the whole topic read, since a message does not tell which run wrote it.
func (w *writer) ReadBack(_ context.Context, _ *engine.Env, _ string, scope engine.Scope) (engine.ReadBack, error) {
	if scope.Where != "" {
		return engine.ReadBack{}, engine.Permanent(errors.New("a topic cannot be read by a condition: " +
			"remove setting.verify.where"))
	}
	var columns []engine.Object
	for i := range scope.Target.Schema {
		columns = append(columns, engine.Object{"name": scope.Target.Schema.Label(i), "literal": true})
	}
	parameter := engine.Object{
		"column": columns, "format": w.Format, "fieldDelimiter": w.Delimiter, "nullFormat": w.NullFormat,
	}
	inherit.Keys(parameter, "brokerList", "topic", "username", "password", "caFile", "properties")
	return engine.ReadBack{Reader: "kafkareader", Parameter: parameter, Base64: true}, nil
}
