"""Where a newcomer starts: the list of routes, and the page that shows the schema."""

from csp.decorators import csp_update
from django.contrib.auth.views import redirect_to_login
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.decorators import method_decorator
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


# Swagger UI's stylesheet draws its icons from data: URLs.
@method_decorator(csp_update({"img-src": ["'self'", "data:"]}), name="dispatch")
class Docs(APIView):
    schema = None
    permission_classes = (AllowAny,)

    def get(self, request: Request) -> HttpResponse:
        if not request.user.is_authenticated:
            return redirect_to_login(request.get_full_path())
        return render(request._request, "api/docs.html")
