"""A connection to an MQTT broker that keeps coming back."""

import ssl
import threading
import time
from abc import ABC, abstractmethod
from typing import Any

from mmhar.errors import InputError, needs_extra
from mmhar.live.addresses import Broker

with needs_extra("live"):
    from paho.mqtt.client import Client, MQTTMessage
    from paho.mqtt.enums import CallbackAPIVersion
    from paho.mqtt.reasoncodes import ReasonCode

RETRY_S = 1.0
_KEEPALIVE_S = 15
_TICK_S = 0.05
_LOGIN_REFUSED = (134, 135)


class BrokerLink(ABC):
    """All hooks run in the thread of `stay_connected`.

    Each attempt has a new client. Paho's own reconnection would resend at once what was not acknowledged,
    before the receivers have subscribed again. A `will` needs a `client_id`: the broker then ends the old
    connection when the new one comes, and does not publish its will later, when it has timed out.
    """

    def __init__(self, broker: Broker, will: tuple[str, str] | None = None, client_id: str = "") -> None:
        self.broker = broker
        self._will, self._client_id = will, client_id
        self._refusal = ""
        try:
            self._tls = ssl.create_default_context(cafile=broker.ca_file) if broker.tls else None
        except OSError as error:
            raise InputError(f"{broker.ca_file}: is no file of CA certificates: {error.strerror}") from None

    @abstractmethod
    def on_connected(self, client: Client) -> None: ...

    @abstractmethod
    def on_message(self, client: Client, message: MQTTMessage) -> None: ...

    @abstractmethod
    def on_tick(self, client: Client) -> None:
        """Called about 20 times a second while connected."""

    @abstractmethod
    def on_lost(self, reason: str) -> None: ...

    def on_subscribed(self) -> None:
        return

    def on_subscription_refused(self) -> None:
        self._refusal = f"{self.broker} refused the topic {self.broker.topic!r}; name one after the host"

    def on_leaving(self, client: Client) -> None:
        """The last chance to use the connection."""
        return

    def stay_connected(self, stop: threading.Event) -> None:
        while not stop.is_set():
            client, self._refusal = self._new_client(), ""
            try:
                client.connect(self.broker.host, self.broker.port, _KEEPALIVE_S)
                self._converse(client, stop)
            except Exception as error:  # Paho lets through whatever a malformed packet makes it raise.
                self.on_lost(f"cannot reach {self.broker}: {getattr(error, 'strerror', None) or error}")
            finally:
                if connection := client.socket():
                    connection.close()
            stop.wait(RETRY_S)

    def _converse(self, client: Client, stop: threading.Event) -> None:
        ticked_s = 0.0
        while not stop.is_set():
            if client.loop(_TICK_S) or self._refusal:
                self.on_lost(self._refusal or f"{self.broker} closed the connection")
                return
            if time.monotonic() - ticked_s >= _TICK_S and client.is_connected():
                ticked_s = time.monotonic()
                self.on_tick(client)
        if client.is_connected():
            self.on_leaving(client)
            client.disconnect()

    def _new_client(self) -> Client:
        client = Client(CallbackAPIVersion.VERSION2, self._client_id, reconnect_on_failure=False)
        if self.broker.user:
            client.username_pw_set(self.broker.user, self.broker.password)
        if self._tls:
            client.tls_set_context(self._tls)
        if self._will:
            client.will_set(*self._will, qos=1, retain=True)
        client.on_connect = self._on_answer
        client.on_subscribe = self._on_suback
        client.on_message = lambda client, _, message: self.on_message(client, message)
        return client

    def _on_answer(self, client: Client, _data: Any, _flags: Any, answer: ReasonCode, _more: Any) -> None:
        if not answer.is_failure:
            self.on_connected(client)
            return
        self._refusal = f"{self.broker} refused the connection: {answer}"
        if answer.value in _LOGIN_REFUSED:
            self._refusal += f"; write USER@ before the host, and set {self.broker.password_env}"

    def _on_suback(
        self, _client: Client, _data: Any, _id: int, answers: list[ReasonCode], _more: Any
    ) -> None:
        if any(answer.is_failure for answer in answers):
            self.on_subscription_refused()
        else:
            self.on_subscribed()
