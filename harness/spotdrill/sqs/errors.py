"""SQS's errors, with the codes and wording that AWS gives them."""

from spotdrill.aws import ApiError

_LEGACY = "AWS.SimpleQueueService."


def invalid(message: str) -> ApiError:
    return ApiError("InvalidParameterValueException", message, query_code="InvalidParameterValue")


def invalid_value(name: str, value: object, reason: str) -> ApiError:
    return invalid(f"Value {value} for parameter {name} is invalid. Reason: {reason}")


def missing(name: str) -> ApiError:
    message = f"The request must contain the parameter {name}."
    return ApiError("MissingRequiredParameterException", message, query_code="MissingParameter")


def no_such_queue() -> ApiError:
    return ApiError("QueueDoesNotExist", "The specified queue does not exist.", query_code=f"{_LEGACY}NonExistentQueue")


def bad_handle(handle: str) -> ApiError:
    return ApiError(
        "ReceiptHandleIsInvalid", f'The input receipt handle "{handle}" is not a valid receipt handle.', 404
    )


def foreign_handle(handle: str) -> ApiError:
    return ApiError("ReceiptHandleIsInvalid", f'The receipt handle "{handle}" is not valid for this queue.', 404)


def bad_batch(code: str, message: str) -> ApiError:
    return ApiError(code, message, query_code=f"{_LEGACY}{code}")


def throttled() -> ApiError:
    return ApiError("RequestThrottled", "Request is throttled.", 403)


def internal() -> ApiError:
    return ApiError("InternalError", "We encountered an internal error. Please try again.", 500)


def in_range(params: dict[str, object], name: str, low: int, high: int, reason: str) -> int | None:
    value = params.get(name)
    if value is not None and not (type(value) is int and low <= value <= high):
        raise invalid_value(name, value, reason)
    return value
