"""Where a newcomer starts: the list of routes, and the page that shows the schema."""

from django.contrib.auth.views import redirect_to_login
from django.http import HttpResponse
from django.shortcuts import render
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView


class Index(APIView):
    schema = None
    routes: tuple[str, ...] = ()

    def get(self, request: Request) -> Response:
        tops = [route for route in self.routes if route.count("/") == 1]
        return Response({route.strip("/"): request.build_absolute_uri(route) for route in tops})


class Docs(APIView):
    schema = None
    permission_classes = (AllowAny,)

    def get(self, request: Request) -> HttpResponse:
        if not request.user.is_authenticated:
            return redirect_to_login(request.get_full_path())
        return render(request._request, "api/docs.html")
