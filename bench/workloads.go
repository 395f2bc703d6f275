package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"

	"github.com/sprocketdb/sprocket/internal/client"
	"github.com/sprocketdb/sprocket/internal/value"
)

const (
	accounts     = "/dbs/bench/colls/accounts"
	perPartition = 100
	opening      = 1000 // every account's first balance
	// mostCalls bounds the requests that are built for one workload.
	mostCalls = 500_000
)

var procedures = map[string]string{
	"import": `function (docs) {
	  for (const doc of docs) if (!__.createDocument(__.getSelfLink(), doc)) throw new Error("not accepted");
	}`,
	// Each step waits for the one before, as in most scripts that people write.
	"transfer": `function (fromId, toId, amount) {
	  var collection = getContext().getCollection(), docs = collection.getAltLink() + "/docs/";
	  collection.readDocument(docs + fromId, function (err, from) {
	    if (err) throw err;
	    collection.readDocument(docs + toId, function (err, to) {
	      if (err) throw err;
	      from.balance -= amount;
	      to.balance += amount;
	      collection.replaceDocument(from._self, from, function (err) {
	        if (err) throw err;
	        collection.replaceDocument(to._self, to, function (err) {
	          if (err) throw err;
	          getContext().getResponse().setBody({ from: from.balance, to: to.balance });
	        });
	      });
	    });
	  });
	}`,
}

// document returns account n: 1 KB with 20 scalar paths. visits is the field that upserts change.
func document(n, visits int) string {
	var text strings.Builder
	fmt.Fprintf(&text, `{"id":"a%07d","pk":"p%05d","balance":%d,"visits":%d,"email":"u%07d@example.com","total":%d,"active":true,`+
		`"address":{"city":"city %d","zip":"%05d"}`, n, n/perPartition, opening, visits, n, totalOf(n), n%500, n%100000)
	random := rand.New(rand.NewPCG(uint64(n), 0))
	for field := range 11 {
		fmt.Fprintf(&text, `,"note%02d":"%016x%016x%016x%016x"`, field, random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64())
	}
	return text.String() + "}"
}

// totalOf gives each of up to a million accounts a total of its own, in no order.
func totalOf(n int) int { return n * 7919 % 1000003 }

func inPartitionOf(n int, more ...string) client.Headers {
	headers := client.Headers{"x-ms-documentdb-partitionkey": fmt.Sprintf(`["p%05d"]`, n/perPartition)}
	for i := 0; i < len(more); i += 2 {
		headers[more[i]] = more[i+1]
	}
	return headers
}

// bank is a server that holds accounts.
type bank struct {
	*server
	size int
}

func (b bank) fill() error {
	definitions := [][2]string{{"/dbs", `{"id":"bench"}`}, {"/dbs/bench/colls", `{"id":"accounts","partitionKey":{"paths":["/pk"]}}`}}
	definitions = append(definitions,
		[2]string{accounts + "/udfs", `{"id":"taxed","body":"function (amount, rate) { return Math.round(amount * rate); }"}`},
		[2]string{accounts + "/triggers", `{"id":"stamp","triggerType":"Pre","triggerOperation":"All","body":` +
			`"function () { var r = getContext().getRequest(), doc = r.getBody(); doc.active = false; r.setBody(doc); }"}`})
	for id, source := range procedures {
		definitions = append(definitions, [2]string{accounts + "/sprocs", fmt.Sprintf(`{"id":%q,"body":%s}`, id, value.NewString(source))})
	}
	for _, definition := range definitions {
		if _, err := b.send(http.MethodPost, definition[0], nil, definition[1]); err != nil {
			return err
		}
	}
	for first := 0; first < b.size; first += perPartition {
		docs := make([]string, perPartition)
		for n := range docs {
			docs[n] = document(first+n, 0)
		}
		if _, err := b.send(http.MethodPost, accounts+"/sprocs/import", inPartitionOf(first), "[["+strings.Join(docs, ",")+"]]"); err != nil {
			return err
		}
	}
	return nil
}

// calls builds requests about accounts that are picked at random.
func (b bank) calls(build func(account int, random *rand.Rand) call) []call {
	random, calls := rand.New(rand.NewPCG(1, 1)), make([]call, min(2*b.size, mostCalls))
	for i := range calls {
		calls[i] = build(random.IntN(b.size), random)
	}
	return calls
}

func (b bank) read(n int, _ *rand.Rand) call {
	return b.prepare(http.MethodGet, fmt.Sprintf("%s/docs/a%07d", accounts, n), inPartitionOf(n), "", fmt.Sprintf(`"id":"a%07d"`, n))
}

func (b bank) upsert(n int, random *rand.Rand) call {
	visits := random.IntN(1e6)
	return b.prepare(http.MethodPost, accounts+"/docs", inPartitionOf(n, "x-ms-documentdb-is-upsert", "true"),
		document(n, visits), fmt.Sprintf(`"visits":%d,`, visits))
}

func (b bank) triggered(n int, random *rand.Rand) call {
	headers := inPartitionOf(n, "x-ms-documentdb-is-upsert", "true", "x-ms-documentdb-pre-trigger-include", "stamp")
	return b.prepare(http.MethodPost, accounts+"/docs", headers, document(n, random.IntN(1e6)), `"active":false`)
}

func (b bank) query(sql string, parameter value.Value, expect string) call {
	body := fmt.Sprintf(`{"query":%q,"parameters":[{"name":"@v","value":%s}]}`, sql, parameter)
	return b.prepare(http.MethodPost, accounts+"/docs", client.Headers{"content-type": "application/query+json"}, body, expect)
}

func (b bank) lookup(n int, _ *rand.Rand) call {
	return b.query("SELECT * FROM c WHERE c.email = @v", value.NewString(fmt.Sprintf("u%07d@example.com", n)), fmt.Sprintf(`[{"id":"a%07d"`, n))
}

func (b bank) topTen(n int, _ *rand.Rand) call {
	return b.query("SELECT TOP 10 * FROM c WHERE c.total >= @v ORDER BY c.total", value.NewInt(int64(totalOf(n))), fmt.Sprintf(`[{"id":"a%07d"`, n))
}

func (b bank) transfer(from int, random *rand.Rand) call {
	to := from - from%perPartition + (from+1+random.IntN(perPartition-1))%perPartition
	return b.transferBetween(from, to)
}

func (b bank) transferBetween(from, to int) call {
	return b.prepare(http.MethodPost, accounts+"/sprocs/transfer", inPartitionOf(from), fmt.Sprintf(`["a%07d","a%07d",1]`, from, to), `"from":`)
}

// audit checks that the transfers have moved money, and have neither made nor lost any.
func (b bank) audit() error {
	sql := fmt.Sprintf("SELECT SUM(c.balance) AS total, MAX(c.balance) > %d AS moved FROM c", opening)
	reply, err := b.send(http.MethodPost, accounts+"/docs", client.Headers{"content-type": "application/sql"}, sql)
	if got, want := reply.JSON().Get("Documents").String(), fmt.Sprintf(`[{"total":%d,"moved":true}]`, opening*b.size); err == nil && got != want {
		err = fmt.Errorf("after the transfers the accounts hold %s, want %s", got, want)
	}
	return err
}
