from django.test import Client

from queues.services import accounts


class Api(Client):
    def generic(self, method, path, *arguments, **options):
        return super().generic(
            method, path if path.startswith(("/", "http")) else f"/api/v1/{path}", *arguments, **options
        )

    def post(self, path, data="", content_type="application/json", **options):
        return super().post(path, data, content_type, **options)

    def put(self, path, data="", content_type="application/json", **options):
        return super().put(path, data, content_type, **options)

    def patch(self, path, data="", content_type="application/json", **options):
        return super().patch(path, data, content_type, **options)

    def read(self, path, **query):
        reply = self.get(path, query)
        assert reply.status_code == 200, reply.content
        return reply.json()

    def column(self, path, field="name", **query):
        return [row[field] for row in self.read(path, **query)["results"]]


def client_for(user, **limits):
    return client_with(accounts.create_token(user=user, name="test", **limits))


def client_with(token):
    return Api(headers={"Authorization": f"Bearer {token}"}, enforce_csrf_checks=True)


def refusal(reply, field):
    """The causes that a 400 gives for the one field that it names."""
    assert reply.status_code == 400, reply.content
    assert list(reply.json()) == [field]
    return " ".join(reply.json()[field])


def detail(reply, status):
    assert reply.status_code == status, reply.content
    assert list(reply.json()) == ["detail"]
    return reply.json()["detail"]
