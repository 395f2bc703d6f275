package cosmos

import (
	"fmt"
	"net/http"
	"strconv"

	"github.com/sprocketdb/sprocket/internal/value"
)

// queryEngineConfiguration sets up the planner inside the .NET client.
const queryEngineConfiguration = `{"maxSqlQueryInputLength":524288,"maxJoinsPerSqlQuery":10,"maxUdfRefPerSqlQuery":10,` +
	`"maxLogicalAndPerSqlQuery":500,"maxLogicalOrPerSqlQuery":500,"maxInExpressionItemsCount":16000,` +
	`"queryMaxInMemorySortDocumentCount":500,"maxQueryRequestTimeoutFraction":0.9,"maxSpatialQueryCells":12,` +
	`"spatialMaxGeometryPointCount":256,"sqlDisableOptimizationFlags":0,"sqlAllowNonFiniteNumbers":false,` +
	`"sqlAllowAggregateFunctions":true,"sqlAllowSubQuery":true,"sqlAllowScalarSubQuery":true,"sqlAllowLike":true,` +
	`"sqlAllowGroupByClause":true,"sqlAllowTop":true,"allowNewKeywords":true,"enableSpatialIndexing":true}`

const accountFormat = `{"_self":"","id":"sprocket","_rid":"sprocket","media":"//media/","addresses":"//addresses/","_dbs":"//dbs/",` +
	`"writableLocations":[{"name":"Local","databaseAccountEndpoint":%[1]s}],` +
	`"readableLocations":[{"name":"Local","databaseAccountEndpoint":%[1]s}],` +
	`"enableMultipleWriteLocations":false,"userConsistencyPolicy":{"defaultConsistencyLevel":%[2]q%[4]s},` +
	`"userReplicationPolicy":{"asyncReplication":false,"minReplicaSetSize":1,"maxReplicasetSize":4},` +
	`"systemReplicationPolicy":{"minReplicaSetSize":1,"maxReplicasetSize":4},` +
	`"readPolicy":{"primaryReadCoefficient":1,"secondaryReadCoefficient":1},"queryEngineConfiguration":%[3]q}`

// readAccount names the endpoint by which the client came, since it sends all later
// requests there, and a fixed one would break behind a port map.
func (r *request) readAccount() error {
	scheme := "http://"
	if r.TLS != nil {
		scheme = "https://"
	}
	bounds := ""
	if r.door.Consistency == "BoundedStaleness" {
		bounds = `,"maxStalenessPrefix":10,"maxIntervalInSeconds":5`
	}
	used, err := r.door.Gate.Media.Used(r.Context())
	if err != nil {
		return err
	}
	r.set("x-ms-media-storage-usage-mb", strconv.FormatInt(used>>20, 10))
	r.set("x-ms-max-media-storage-usage-mb", strconv.FormatInt(r.door.Gate.Media.Quota>>20, 10))
	endpoint := value.AppendString(nil, scheme+r.Host+"/")
	return r.reply(http.StatusOK, fmt.Appendf(nil, accountFormat, endpoint, r.door.Consistency, queryEngineConfiguration, bounds))
}
