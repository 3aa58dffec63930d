package test

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"
)

// broker is a script's fake Kafka.
type broker struct {
	*kfake.Cluster
	producer *kgo.Client
}

// testTLS borrows net/http's certificate for 127.0.0.1.
var testTLS = sync.OnceValue(func() tls.Certificate {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	return server.TLS.Certificates[0]
})

func (s *script) kafka(args []string) error {
	options := []kfake.Opt{kfake.NumBrokers(1), kfake.SeedTopics(2, args[1])}
	client := []kgo.Opt{kgo.RecordPartitioner(kgo.ManualPartitioner())}
	if len(args) > 2 {
		certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: testTLS().Certificate[0]})
		s.Check(os.WriteFile(s.MkAbs("ca.pem"), certificate, 0o600))
		options = append(options, kfake.TLS(&tls.Config{Certificates: []tls.Certificate{testTLS()}}), kfake.EnableSASL())
		for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
			options = append(options, kfake.Superuser(mechanism, "app", args[2]))
		}
		client = append(client, kgo.DialTLSConfig(&tls.Config{InsecureSkipVerify: true}),
			kgo.SASL(plain.Auth{User: "app", Pass: args[2]}.AsMechanism()))
	}
	cluster, err := kfake.NewCluster(options...)
	s.Check(err)
	s.Defer(cluster.Close)
	producer, err := kgo.NewClient(append(client, kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DefaultProduceTopic(args[1]))...)
	s.Check(err)
	s.Defer(producer.Close)
	s.broker = broker{cluster, producer}
	s.Setenv(args[0], cluster.ListenAddrs()[0])
	return nil
}

func (s *script) integer(text string) int {
	n, err := strconv.Atoi(text)
	s.Check(err)
	return n
}

func (s *script) produce(args []string) error {
	var records []*kgo.Record
	text, partition := s.ReadFile(args[1]), int32(s.integer(args[0]))
	for n, last := s.integer(args[2]), s.integer(args[3]); n <= last; n++ {
		for line := range strings.Lines(strings.ReplaceAll(text, "#", strconv.Itoa(n))) {
			records = append(records, &kgo.Record{Partition: partition, Value: []byte(line)})
		}
	}
	return s.broker.producer.ProduceSync(context.Background(), records...).FirstErr()
}

func (s *script) expire(args []string) error {
	return s.broker.DeleteRecords(args[0], int32(s.integer(args[1])), int64(s.integer(args[2])))
}
