package kafka

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/capture/jsonin"
	"github.com/cairn-cdc/cairn/internal/connect"
	"github.com/cairn-cdc/cairn/internal/param"
)

const (
	// answerWait is how long the brokers may take to describe the topics.
	answerWait = 10 * time.Second
	fetchWait  = 250 * time.Millisecond
	fetchBytes = 8 << 20
)

// Format returns the format with its FORMATOPTIONS. An error is a param.Problems.
func Format(k *param.Kafka) (jsonin.Format, error) {
	format, err := jsonin.FormatNamed(k.Format.Value)
	if err != nil {
		return format, param.Problems{{Pos: k.Pos, Message: err.Error()}}
	}
	var problems param.Problems
	for _, o := range k.Options {
		if err := format.Set(o.Name, o.Value); err != nil {
			problems = append(problems, param.Problem{Pos: o.Pos, Message: err.Error()})
		}
	}
	if problems != nil {
		return format, problems
	}
	return format, nil
}

// Check logs in and looks for the topics and partitions.
func Check(ctx context.Context, cfg Config) error {
	client, err := cfg.connect()
	if err != nil {
		return err
	}
	defer client.Close()
	_, err = survey(ctx, client, cfg.Params.Kafka)
	return err
}

func (c Config) connect() (*kgo.Client, error) {
	k := c.Params.Kafka
	options := []kgo.Opt{
		kgo.SeedBrokers(k.Brokers...), kgo.ClientID("cairn"), kgo.RetryTimeout(answerWait / 4),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{}), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(),
		kgo.FetchMaxWait(fetchWait), kgo.FetchMaxBytes(fetchBytes),
	}
	if k.TLS != nil {
		config, err := c.tls(k.TLS)
		if err != nil {
			return nil, apply.Setupf("%s: TLS: %v", k.Pos.Origin(), err)
		}
		options = append(options, kgo.DialTLSConfig(config))
	}
	if k.SASL != nil {
		login, err := connect.Resolve(c.Home, k.SASL.Login)
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.SASL(mechanism(k.SASL.Mechanism, login)))
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		return nil, apply.Setupf("%s: %v", k.Pos.Origin(), err)
	}
	return client, nil
}

func (c Config) tls(files *param.TLS) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if files.CAFile != "" {
		pem, err := os.ReadFile(c.Home.Path(files.CAFile))
		if err != nil {
			return nil, err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s has no certificate in PEM", files.CAFile)
		}
	}
	if files.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(c.Home.Path(files.CertFile), c.Home.Path(files.KeyFile))
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func mechanism(name string, login connect.Credential) sasl.Mechanism {
	auth := scram.Auth{User: login.User, Pass: string(login.Password)}
	switch name {
	case "SCRAM-SHA-256":
		return auth.AsSha256Mechanism()
	case "SCRAM-SHA-512":
		return auth.AsSha512Mechanism()
	}
	return plain.Auth{User: auth.User, Pass: auth.Pass}.AsMechanism()
}

// extent is what a partition holds: the offsets from start up to end, where open Kafka transactions begin.
type extent struct {
	start, end int64
	// topicID tells a topic from one made anew under its name. It is empty before Kafka 2.8.
	topicID string
}

// survey lists the partitions that an Extract reads.
func survey(ctx context.Context, client *kgo.Client, k *param.Kafka) (map[partitionName]extent, error) {
	ctx, cancel := context.WithTimeout(ctx, answerWait)
	defer cancel()
	admin := kadm.NewClient(client)
	topics, err := admin.ListTopicsWithInternal(ctx, k.Topics...)
	if err != nil {
		return nil, brokerError("describe the topics", err)
	}
	for name, topic := range topics {
		if topic.Err != nil {
			return nil, brokerError("describe topic "+name, topic.Err)
		}
	}
	starts, errStart := admin.ListStartOffsets(ctx, k.Topics...)
	ends, errEnd := admin.ListCommittedOffsets(ctx, k.Topics...)
	if err := errors.Join(errStart, errEnd); err != nil {
		return nil, brokerError("list the offsets", err)
	}
	extents, found := map[partitionName]extent{}, map[int32]bool{}
	for name, topic := range topics {
		for n := range topic.Partitions {
			if len(k.Partitions) > 0 && !slices.Contains(k.Partitions, n) {
				continue
			}
			start, hasStart := starts.Lookup(name, n)
			end, hasEnd := ends.Lookup(name, n)
			if !hasStart || !hasEnd {
				start.Err = kerr.LeaderNotAvailable
			}
			if err := errors.Join(start.Err, end.Err); err != nil {
				return nil, brokerError(fmt.Sprint("list the offsets of ", partitionName{name, n}), err)
			}
			e := extent{start: start.Offset, end: end.Offset}
			if topic.ID != (kadm.TopicID{}) {
				e.topicID = fmt.Sprintf("%x", topic.ID[12:])
			}
			extents[partitionName{name, n}], found[n] = e, true
		}
	}
	for _, n := range k.Partitions {
		if !found[n] {
			return nil, apply.Setupf("%s: no topic has partition %d", k.Pos.Origin(), n)
		}
	}
	return extents, nil
}

// brokerError says what failed, with the class that decides whether the group waits or stops.
func brokerError(action string, err error) error {
	if shards, ok := errors.AsType[*kadm.ShardErrors](err); ok && len(shards.Errs) > 0 {
		err = shards.Errs[0].Err
	}
	refusal, refused := errors.AsType[*kerr.Error](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	class := errpolicy.ClassConnection
	switch {
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		class = errpolicy.ClassCredentials
	case untrusted, notTLS, errors.Is(err, kerr.UnknownTopicOrPartition), refused && !refusal.Retriable:
		class = errpolicy.ClassSetup
	}
	return classed(class, "Kafka: %s: %v", action, err)
}

func classed(class errpolicy.Class, format string, args ...any) error {
	return &apply.Error{Code: errpolicy.Code{Class: class}, Message: fmt.Sprintf(format, args...)}
}
