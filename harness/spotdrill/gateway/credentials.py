"""The dummy keys, and the container credentials endpoint that also gives them out."""

from datetime import UTC, datetime, timedelta

from spotdrill.aws import Account, Json

KEY = "spotdrill"
PATH = "/v2/credentials/task"
_LIFETIME = timedelta(hours=6)


def container_credentials(account: Account, date: float) -> Json:
    expiry = datetime.fromtimestamp(date, UTC) + _LIFETIME
    return {
        "RoleArn": f"arn:aws:iam::{account.id}:role/task",
        "AccessKeyId": KEY,
        "SecretAccessKey": KEY,
        "Token": KEY,
        "Expiration": f"{expiry:%Y-%m-%dT%H:%M:%SZ}",
    }
