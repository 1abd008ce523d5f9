"""The dummy keys, and the container credentials endpoint that also gives them out."""

from datetime import UTC, datetime, timedelta

from spotdrill.aws import Account, Json

KEY = "spotdrill"
PATH = "/v2/credentials/task"
_LIFETIME = timedelta(hours=6)


def container_credentials(account: Account) -> Json:
    expiry = datetime.now(UTC) + _LIFETIME  # an SDK reads it by the real clock, whatever the scenario's date
    return {
        "RoleArn": f"arn:aws:iam::{account.id}:role/task",
        "AccessKeyId": KEY,
        "SecretAccessKey": KEY,
        "Token": KEY,
        "Expiration": f"{expiry:%Y-%m-%dT%H:%M:%SZ}",
    }
