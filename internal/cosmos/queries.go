package cosmos

import (
	"fmt"
	"net/http"
	"time"

	"github.com/sprocketdb/sprocket/internal/query"
	"github.com/sprocketdb/sprocket/internal/sql"
	"github.com/sprocketdb/sprocket/internal/value"
)

func (r *request) queryAndPaging() (value.Value, query.Paging, error) {
	paging, err := r.paging()
	if err != nil {
		return value.Value{}, paging, err
	}
	spec, err := r.querySpec()
	return spec, paging, err
}

func (r *request) queryDocuments() error {
	start := time.Now()
	target, err := r.target()
	if err != nil {
		return err
	}
	reach, err := r.reach()
	if err != nil {
		return err
	}
	spec, paging, err := r.queryAndPaging()
	if err != nil {
		return err
	}
	page, receipt, err := r.door.Items.Query(r.Context(), target, reach, spec, paging)
	if r.note(receipt); err != nil {
		return err
	}
	if r.flag("X-Ms-Documentdb-Populatequerymetrics") {
		r.set("x-ms-documentdb-query-metrics", metricsOf(page, time.Since(start)))
	}
	return r.replyFeed(receipt.Container.RIDText, "Documents", page)
}

// metricsOf reports a page's work. Clients want every name, so phases that Sprocket
// does not time apart are 0 and count towards VMExecutionTimeInMs.
func metricsOf(page sql.Page, total time.Duration) string {
	ms := func(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
	return fmt.Sprintf("totalExecutionTimeInMs=%.2f;queryCompileTimeInMs=0.00;queryLogicalPlanBuildTimeInMs=0.00;"+
		"queryPhysicalPlanBuildTimeInMs=0.00;queryOptimizationTimeInMs=0.00;VMExecutionTimeInMs=%.2f;indexLookupTimeInMs=0.00;"+
		"documentLoadTimeInMs=0.00;systemFunctionExecuteTimeInMs=0.00;userFunctionExecuteTimeInMs=%.2f;"+
		"retrievedDocumentCount=%d;retrievedDocumentSize=%d;outputDocumentCount=%d;outputDocumentSize=%d;"+
		"writeOutputTimeInMs=0.00;indexUtilizationRatio=0.00",
		ms(total), ms(total), ms(page.Stats.UDFTime), page.Stats.Retrieved, page.Stats.RetrievedBytes, page.Count, page.Stats.OutputBytes)
}

// planFormat tells a client that there is nothing to merge: the only range answers
// the whole query. The Java client needs hasSelectValue to unwrap scalars.
const planFormat = `{"partitionedQueryExecutionInfoVersion":2,"queryInfo":{"distinctType":"None","top":null,"offset":null,` +
	`"limit":null,"orderBy":[],"orderByExpressions":[],"groupByExpressions":[],"groupByAliases":[],"aggregates":[],` +
	`"groupByAliasToAggregateType":{},"rewrittenQuery":"","hasSelectValue":%t,"dCountInfo":null,"hasNonStreamingOrderBy":false},` +
	`"queryRanges":[{"min":"","max":"FF","isMinInclusive":true,"isMaxInclusive":false}]}`

func (r *request) planQuery() error {
	target, err := r.target()
	if err != nil {
		return err
	}
	spec, err := r.querySpec()
	if err != nil {
		return err
	}
	statement, receipt, err := r.door.Items.Check(r.Context(), target, spec)
	if r.note(receipt); err != nil {
		return err
	}
	return r.reply(http.StatusOK, fmt.Appendf(nil, planFormat, statement.SelectsValue()))
}
