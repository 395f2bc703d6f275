// A small shop on Sprocket, through Microsoft's client. Start a server, then: npm install && npm start
import { CosmosClient, TriggerOperation, TriggerType } from "@azure/cosmos";

const EMULATOR_KEY = "C2y6yDjf5/R+ob0N8A7Cgv30VRDJIWEHLM+4QDU5DE2nQ9nDuVTqobD4b8mGGyPMbIZnqyMsEcaGQy67XIw/Jw==";

// These three functions travel as text and run in the server, so they see nothing else of this file.

/**
 * Stored procedure: records an order and takes its items from stock, or does neither.
 * @param {string} item
 * @param {number} quantity
 */
function placeOrder(item, quantity) {
  __.createDocument(__.getSelfLink(), { shop: "north", order: item, quantity });
  __.readDocument(`${__.getAltLink()}/docs/${item}`, (err, product) => {
    if (err) throw err;
    if (product.stock < quantity) throw new Error(409, `only ${product.stock} left`);
    product.stock -= quantity;
    __.replaceDocument(product._self, product);
    __.response.setBody({ left: product.stock });
  });
}

/** Pre-trigger: a product that names no stock starts with 10. */
function defaultStock() {
  __.request.setBody({ stock: 10, ...__.request.getBody() });
}

/**
 * User defined function: words a stock level.
 * @param {number} stock
 * @returns {string}
 */
function level(stock) {
  return stock < 5 ? "low" : "fine";
}

const client = new CosmosClient({
  endpoint: process.env.SPROCKET_ENDPOINT ?? "http://127.0.0.1:8081",
  key: process.env.SPROCKET_KEY ?? EMULATOR_KEY,
});
const { database } = await client.databases.create({ id: `example-${Date.now()}` });
try {
  const { container } = await database.containers.create({ id: "shop", partitionKey: "/shop" });
  const { scripts, items } = container;
  await scripts.storedProcedures.create({ id: "placeOrder", body: String(placeOrder) });
  await scripts.userDefinedFunctions.create({ id: "level", body: String(level) });
  await scripts.triggers.create({
    id: "defaultStock",
    body: String(defaultStock),
    triggerType: TriggerType.Pre,
    triggerOperation: TriggerOperation.Create,
  });

  const created = await items.create({ id: "cog", shop: "north" }, { preTriggerInclude: "defaultStock" });
  console.log("trigger: the cog's stock is", /** @type {any} */ (created.resource).stock);

  const order = scripts.storedProcedure("placeOrder");
  console.log("procedure: after ordering 7,", (await order.execute("north", ["cog", 7])).resource);

  await order.execute("north", ["cog", 7]).catch((/** @type {import("@azure/cosmos").ErrorResponse} */ error) => {
    console.log("rollback: ordering 7 more fails with substatus", error.substatus);
  });
  const orders = await items.query("SELECT VALUE COUNT(c.quantity) FROM c").fetchAll();
  console.log("rollback: orders stored:", orders.resources[0]);

  const levels = await items.query("SELECT c.id, udf.level(c.stock) AS level FROM c WHERE c.stock >= 0").fetchAll();
  console.log("udf:", levels.resources);
} finally {
  await database.delete();
  client.dispose();
}
