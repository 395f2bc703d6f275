// Command bench measures real Sprocket servers on loopback, checks their answers,
// and prints one table. Run it from the repository: go run ./bench
package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/sprocketdb/sprocket/internal/value"
)

const (
	documents        = 10000
	connections      = 32
	queryConnections = 4
)

var (
	length = flag.Duration("time", 5*time.Second, "how long to run each workload")
	only   = flag.String("only", "", "run only the workloads whose names match this regular expression")
	large  = flag.Int("large", 10*documents, "how many documents the larger container has, up to 1000000")
	bare   = flag.Bool("bare", false, "serve the baseline (used by the benchmark itself)")
)

func main() {
	flag.Parse()
	run := measure
	if *bare {
		run = serveBare
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// run is one pass over the workloads. It stops measuring at its first error.
type run struct {
	scratch, binary string
	chosen          *regexp.Regexp
	rates           map[string]float64
	err             error
}

func measure() (err error) {
	r := &run{rates: map[string]float64{}}
	if r.chosen, err = regexp.Compile(*only); err != nil {
		return err
	}
	if r.scratch, err = os.MkdirTemp("", "sprocket-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(r.scratch)
	r.binary = filepath.Join(r.scratch, "sprocket.exe")
	build := exec.Command("go", "build", "-o", r.binary, "github.com/sprocketdb/sprocket/cmd/sprocket")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	if err := build.Run(); err != nil {
		return err
	}
	fmt.Println("| Work | Result | p50 | p99 | Ratio |\n|---|---|---|---|---|")
	for _, part := range []func() error{r.startAndIdle, r.baseline, r.postgres, r.documents, r.larger, r.ingestion} {
		if err := part(); err != nil || r.err != nil {
			return cmp.Or(err, r.err)
		}
	}
	return nil
}

func (r *run) startSprocket() (*server, error) {
	data, err := os.MkdirTemp(r.scratch, "data")
	if err != nil {
		return nil, err
	}
	return startServer(r.binary, "serve", "--addr", "127.0.0.1:0", "--data", data)
}

// row measures one workload and prints it, with its ratio to an earlier one.
func (r *run) row(name string, s *server, calls []call, connections int, against string) {
	if r.err != nil || !r.chosen.MatchString(name) {
		return
	}
	var got result
	if _, r.err = load(s.addr, calls, connections, *length/5); r.err == nil { // warms the caches
		got, r.err = load(s.addr, calls, connections, *length)
	}
	if r.err != nil {
		r.err = fmt.Errorf("%s: %w", name, r.err)
		return
	}
	ratio := r.ratio(name, got.rate, against)
	fmt.Printf("| %s | %.0f a second | %.2f ms | %.2f ms | %s |\n", name, got.rate, got.p50.Seconds()*1e3, got.p99.Seconds()*1e3, ratio)
}

// ratio notes a workload's rate, and compares it with an earlier one's, if that has run.
func (r *run) ratio(name string, rate float64, against string) string {
	if r.rates[name] = rate; r.rates[against] == 0 {
		return ""
	}
	return fmt.Sprintf("%.2f x %s", rate/r.rates[against], against)
}

func (r *run) startAndIdle() error {
	if !r.chosen.MatchString("start") {
		return nil
	}
	times := make([]time.Duration, 5)
	for n := range times {
		s, err := r.startSprocket()
		if err != nil {
			return err
		}
		if times[n] = s.ready; n == 0 {
			time.Sleep(2 * time.Second)
			megabytes, processes, err := s.resident()
			r.err = err
			fmt.Printf("| idle memory, %d processes | %.0f MB | | | |\n", processes, megabytes)
		}
		s.stop()
	}
	slices.Sort(times)
	fmt.Printf("| start to ready, median of %d | %d ms | | | |\n", len(times), times[len(times)/2].Milliseconds())
	return nil
}

func (r *run) baseline() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	s, err := startServer(self, "-bare")
	if err != nil {
		return err
	}
	defer s.stop()
	r.row("bare handler", s, []call{bank{server: s, size: 1}.read(0, nil)}, connections, "")
	return nil
}

// withBank runs fn on a new server that holds so many accounts.
func (r *run) withBank(size int, fn func(bank) error) error {
	s, err := r.startSprocket()
	if err != nil {
		return err
	}
	defer s.stop()
	b, start := bank{server: s, size: size}, time.Now()
	if err := b.fill(); err != nil {
		return err
	}
	b.filled = time.Since(start)
	return fn(b)
}

func (r *run) documents() error {
	return r.withBank(documents, func(b bank) error {
		if r.chosen.MatchString("import by procedure") {
			fmt.Printf("| import by procedure | %.0f documents a second | | | |\n", float64(b.size)/b.filled.Seconds())
		}
		if err := r.scanWithUDF(b); err != nil {
			return err
		}
		r.row("point read", b.server, b.calls(b.read), connections, "bare handler")
		r.row("lookup", b.server, b.calls(b.lookup), queryConnections, "bare handler")
		r.row("top ten", b.server, b.calls(b.topTen), queryConnections, "")
		r.row("upsert", b.server, b.calls(b.upsert), connections, "bare handler")
		r.row("upsert with a pre-trigger", b.server, b.calls(b.triggered), connections, "upsert")
		r.row("procedure", b.server, b.calls(b.transfer), connections, postgresRow)
		r.row("procedure on one pair", b.server, []call{b.transferBetween(0, 1), b.transferBetween(1, 0)}, connections, "procedure")
		if r.rates["procedure"] > 0 {
			return b.audit()
		}
		return nil
	})
}

// scanWithUDF sends one query at a time, so the server and one worker take turns on about one core.
func (r *run) scanWithUDF(b bank) error {
	const name = "UDF over a scan"
	if !r.chosen.MatchString(name) {
		return nil
	}
	scan := b.query("SELECT VALUE SUM(udf.taxed(c.balance, @v)) FROM c", value.NewInt(2), fmt.Sprintf("[%d]", 2*opening*b.size))
	got, err := load(b.addr, []call{scan}, 1, *length)
	if err == nil {
		fmt.Printf("| %s | %.0f rows a second | | | |\n", name, got.rate*float64(b.size))
	}
	return err
}

func (r *run) larger() error {
	suffix := fmt.Sprintf(", %d documents", *large)
	if !slices.ContainsFunc([]string{"point read", "lookup", "top ten"}, func(name string) bool { return r.chosen.MatchString(name + suffix) }) {
		return nil
	}
	return r.withBank(*large, func(b bank) error {
		r.row("point read"+suffix, b.server, b.calls(b.read), connections, "point read")
		r.row("lookup"+suffix, b.server, b.calls(b.lookup), queryConnections, "lookup")
		r.row("top ten"+suffix, b.server, b.calls(b.topTen), queryConnections, "top ten")
		megabytes, _, err := b.resident()
		fmt.Printf("| memory%s | %.0f MB | | | |\n", suffix, megabytes)
		return err
	})
}
