import shutil
import socket
from pathlib import Path

import pytest

from tests.automation.rig import EPOCH, invoked_once, simulate
from tests.cases.prepare import prepare
from tests.support import require

POST = "const post = (value) => fetch(process.env.WEBHOOK, {method: 'POST', body: JSON.stringify(value)});\n"
WITH_THE_SDK = """
    const [ecs, cloudwatch] = [new ECS(), new CloudWatch()];
    const run = async (event, context) => {
      const [began, metric] = [new Date(), {MetricName: "Failures", Dimensions: [{Name: "ServiceName", Value: "app"}]}];
      await cloudwatch.putMetricData({Namespace: "Ours", MetricData: [{...metric, Value: 2, Timestamp: began}]});
      const capacityProviderStrategy = [{capacityProvider: "FARGATE", weight: 1}];
      await ecs.updateService({cluster: "main", service: "app", capacityProviderStrategy, forceNewDeployment: true});
      await new Promise((resolve) => setTimeout(resolve, 30_000));
      await pause(60_000);
      const {taskArns} = await ecs.listTasks({cluster: "main"});
      const {tasks} = await ecs.describeTasks({cluster: "main", tasks: taskArns});
      const {MetricDataResults: [read]} = await cloudwatch.getMetricData({
        MetricDataQueries: [{Id: "m", MetricStat: {Metric: {...metric, Namespace: "Ours"}, Period: 60, Stat: "Sum"}}],
        StartTime: new Date(Date.now() - 600_000),
        EndTime: new Date(),
      });
      const providers = tasks.map((it) => it.capacityProviderName);
      const left = context.getRemainingTimeInMillis();
      await post([+began, Date.now() - began, providers, read.Timestamps, read.Values, left]);
    };
"""
MODULES = {
    "index.cjs": """
        const {ECS} = require("@aws-sdk/client-ecs");
        const {CloudWatch} = require("@aws-sdk/client-cloudwatch");
        const pause = require("node:util").promisify(setTimeout);
        module.exports = Object.assign({}, {handler: (event, context) => run(event, context)});
    """,
    "index.mjs": """
        import {ECS} from "@aws-sdk/client-ecs";
        import {CloudWatch} from "@aws-sdk/client-cloudwatch";
        import {setTimeout as pause} from "node:timers/promises";
        await Promise.resolve();
        export const handler = (event, context) => run(event, context);
    """,
}


@pytest.fixture(autouse=True)
def node():
    require(shutil.which("node") and shutil.which("npm"), "Node is not on PATH")


@pytest.mark.parametrize("file", MODULES)
def test_a_handler_uses_the_real_sdk_on_the_harness_clock(tmp_path, file):
    installed, _ = prepare(Path(__file__).with_name("node"))
    (tmp_path / "node_modules").symlink_to(installed.parent / "node_modules")
    ran = simulate(tmp_path, invoked_once(), {file: MODULES[file] + POST + WITH_THE_SDK})
    assert ran.codes == set()
    assert ran.posts == [[(EPOCH + 60.5) * 1000, 90_000, ["FARGATE"], ["2025-04-01T10:01:00.000Z"], [2], 210_000]]


def test_inline_source_with_a_callback_and_an_interval(tmp_path):
    source = """
        exports.handler = (event, context, callback) => {
          let ticks = 0;
          clearTimeout(setTimeout(() => callback(new Error("cleared")), 500));
          const timer = setInterval(() => {
            if (++ticks === 3) clearInterval(timer), post(new Date()).then(() => callback(null));
          }, 20_000);
        };
    """
    ran = simulate(tmp_path, invoked_once({"source": POST + source, "runtime": "nodejs22.x"}))
    assert (ran.posts, ran.codes) == (["2025-04-01T10:02:00.500Z"], set())


@pytest.mark.parametrize(
    ("body", "code", "words"),
    [
        (
            "event.Records[0]",
            "handler-raised",
            "TypeError: Cannot read properties of undefined (reading '0') (index.js:1)",
        ),
        ("for (;;) await new Promise((it) => setTimeout(it, 1000))", "handler-timed-out", "timed out after 10s"),
        ("for (;;);", "handler-hung", "no return or sleep"),
        ("await new Promise(() => {})", "handler-crashed", "can never settle"),
        ("await new Promise(() => setTimeout(() => { throw new Error('late') }, 5))", "handler-crashed", "late"),
        ("process.exit(1)", "handler-crashed", "Runtime.ExitError"),
        ("}; require('@aws-sdk/not-installed'); {", "handler-unloadable", "Cannot find module"),
    ],
)
def test_a_handler_that_goes_wrong_is_a_finding(tmp_path, body, code, words):
    testbed = invoked_once({"timeout": "10s", "retries": 0}, hang_after="1s" if code == "handler-hung" else "60s")
    ran = simulate(tmp_path, testbed, {"index.js": f"exports.handler = async (event) => {{ {body} }};"})
    assert ran.codes == {code}
    assert words in ran.outcome.findings[0].what


def test_the_webhook_answers_a_handler_that_is_written_for_https(tmp_path):
    handler = """
        import {request} from "node:https";
        const url = new URL(process.env.WEBHOOK);
        const send = (text, ...to) => new Promise((done) => request(...to, (it) => done(it.resume())).end(text));
        export async function handler() {
          await send("1", url.href, {method: "POST"});
          await send("2", {hostname: url.hostname, path: url.pathname, method: "POST"});
        }
    """
    assert simulate(tmp_path, invoked_once(), {"index.mjs": handler}).posts == [1, 2]


def test_a_closed_network_keeps_a_handler_to_the_gateway(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as ours:
        handler = f"exports.handler = () => fetch('http://127.0.0.1:{ours.getsockname()[1]}/');"
        ran = simulate(tmp_path, invoked_once({"retries": 0}), {"index.js": handler})
    assert "spotdrill keeps handlers from 127.0.0.1" in ran.outcome.findings[0].what
