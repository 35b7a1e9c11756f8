from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from rest_framework.pagination import PageNumberPagination
from rest_framework.request import Request

from queues.api.framework import slices
from queues.services import fields


class KeysFirst(Paginator):  # type: ignore[type-arg]
    def page(self, number: int | str) -> "Page[Any]":
        if not isinstance(self.object_list, QuerySet):
            return super().page(number)
        number = self.validate_number(number)
        start = (number - 1) * self.per_page
        return Page(
            slices.between(self.object_list, start, start + self.per_page, at_least=self.count), number, self
        )


class Pages(PageNumberPagination):
    django_paginator_class = KeysFirst
    page_size = 100
    max_page_size = 1000
    page_size_query_param = "page_size"
    page_size_query_description = f"{page_size} unless given. More than {max_page_size} gives that many."
    invalid_page_message = "The list ends before page {page_number}."

    def get_page_size(self, request: Request) -> int:
        return min(_number(request, "page_size", self.page_size), self.max_page_size)

    def get_page_number(self, request: Request, paginator: "Paginator[Any]") -> int:
        return _number(request, "page", 1)


def _number(request: Request, name: str, default: int) -> int:
    return int(fields.clean_one(fields.Whole(1, 10**9), request.query_params.get(name) or default, name))
