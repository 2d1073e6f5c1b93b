package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/lazy"
	"github.com/dray-sync/dray/internal/wait"
)

// cluster has the keys that the reader and the writer share.
type cluster struct {
	BrokerList string     `json:"brokerList" opts:"required,resolved" example:"\"localhost:9092\"" help:"Some of the brokers, as host:port with commas between."`
	Topic      string     `json:"topic" opts:"required,resolved" example:"\"orders\"" help:"The topic."`
	Properties properties `json:"properties" opts:"secret" help:"Properties of Kafka's Java client, such as security.protocol and sasl.mechanism. One that Dray does not follow is refused, unless it only tunes."`
	Username   string     `json:"username" opts:"blank" help:"For SASL's PLAIN and SCRAM, in place of sasl.jaas.config."`
	Password   string     `json:"password" opts:"secret" help:"Its password."`
	CAFile     string     `json:"caFile" opts:"blank,resolved" help:"Certificates, as PEM or JKS, to trust in place of the system's."`

	seeds []string
	login login
}

var topicName = lazy.Regexp(`^[A-Za-z0-9._-]{1,249}$`)

func (c *cluster) validate() (err error) {
	c.seeds = nil
	for seed := range strings.SplitSeq(c.BrokerList, ",") {
		seed = strings.TrimSpace(seed)
		// Java's client takes a listener's name before the host.
		if _, address, found := strings.Cut(seed, "://"); found {
			seed = address
		}
		host, port, _ := net.SplitHostPort(seed)
		if _, err := strconv.ParseUint(port, 10, 16); err != nil || host == "" || strings.Contains(host, "@") {
			return engine.BadKey("brokerList", "must be host:port with commas between, such as k1:9092,k2:9092")
		}
		c.seeds = append(c.seeds, seed)
	}
	if !topicName().MatchString(c.Topic) {
		return engine.BadKey("topic", "must be one name, of up to 249 letters, digits, dots, hyphens and underscores")
	}
	if err := c.Properties.check(); err != nil {
		return err
	}
	c.login, err = c.readLogin()
	return err
}

// connect makes a client, which dials when it is first used.
func (c *cluster) connect(env *engine.Env, more ...kgo.Opt) (*kgo.Client, error) {
	options, err := c.security(env)
	if err != nil {
		return nil, err
	}
	options = append(options,
		kgo.SeedBrokers(c.seeds...),
		kgo.ClientID(cmp.Or(c.Properties["client.id"], "dray")),
		kgo.DisableClientMetrics(),
		kgo.MetadataMinAge(250*time.Millisecond),
	)
	client, err := kgo.NewClient(append(options, more...)...)
	return client, engine.Permanent(err)
}

// topic is what the brokers tell of the job's topic.
type topic struct {
	cluster string
	// id is zero before Kafka 2.8.
	id [16]byte
	// leaders has the broker that leads each partition.
	leaders []int32
}

// describe asks the brokers. With create, they make a missing topic if their auto.create.topics.enable allows it.
func (c *cluster) describe(ctx context.Context, client *kgo.Client, create bool) (topic, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &c.Topic}}
	request.AllowAutoTopicCreation = create
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return topic{}, err
	}
	if len(response.Topics) != 1 {
		return topic{}, fmt.Errorf("the broker describes %d topics when it is asked for one", len(response.Topics))
	}
	found := response.Topics[0]
	described := topic{cluster: *cmp.Or(response.ClusterID, &c.BrokerList), id: found.TopicID}
	slices.SortFunc(found.Partitions, func(a, b kmsg.MetadataResponseTopicPartition) int {
		return cmp.Compare(a.Partition, b.Partition)
	})
	for _, partition := range found.Partitions {
		described.leaders = append(described.leaders, partition.Leader)
	}
	return described, kerr.ErrorForCode(found.ErrorCode)
}

// explain adds the mend to an error of the brokers, and marks those that another attempt would meet again.
func (c *cluster) explain(err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, plain := errors.AsType[tls.RecordHeaderError](err)
	_, hungUp := errors.AsType[*kgo.ErrFirstReadEOF](err)
	switch {
	case err == nil || engine.IsPermanent(err):
		return err
	case untrusted:
		return engine.BadKey("caFile", "the broker's certificate is not trusted (%w): name its authority's here", err)
	// The client has no type for the answer of a port that wants TLS.
	case plain, hungUp, strings.Contains(err.Error(), "tls alert"):
		return fmt.Errorf("%w: check that security.protocol in properties is that of the broker's port", err)
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		return engine.Permanent(fmt.Errorf("the broker refuses the login (%w): check the user and the password", err))
	case errors.Is(err, kerr.UnsupportedSaslMechanism), errors.Is(err, kerr.IllegalSaslState):
		return engine.BadKey("properties", "the broker's port does not take SASL by %s (%w): "+
			"check security.protocol and sasl.mechanism", c.login.mechanism, err)
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		return engine.BadKey("topic", "the user may not use %s (%w): grant it Read, and to a writer also Write",
			c.Topic, err)
	}
	return engine.Reaching(c.BrokerList, fmt.Errorf("topic %s at %s: %w", c.Topic, c.BrokerList, err))
}

// patiently repeats a request while the brokers elect a leader, load a coordinator or end a transaction.
func patiently(ctx context.Context, request func() error) error {
	const patience, longestPause = time.Minute, time.Second
	began := time.Now()
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, longestPause) {
		err := request()
		passing := kerr.IsRetriable(err) || errors.Is(err, kerr.ConcurrentTransactions)
		if !passing || time.Since(began) > patience {
			return err
		}
		if !wait.Pause(ctx, pause) {
			return ctx.Err()
		}
	}
}
