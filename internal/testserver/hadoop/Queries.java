import java.io.*;
import java.util.HashMap;
import javax.servlet.http.*;
import org.apache.commons.io.IOUtils;
import org.apache.hive.service.cli.*;

/** Lets tests ask Hive itself, with no login. NUL parts statements and ends values, and \1 ends rows. */
class Queries extends HttpServlet {
  private final CLIService sessions;

  Queries(CLIService sessions) {
    this.sessions = sessions;
  }

  protected void doPost(HttpServletRequest request, HttpServletResponse response) throws IOException {
    response.setCharacterEncoding("UTF-8");
    try {
      SessionHandle session = sessions.openSession("hive", "", new HashMap<>());
      try {
        answer(session, IOUtils.toString(request.getInputStream(), "UTF-8").split("\0"), response.getWriter());
      } finally {
        sessions.closeSession(session);
      }
    } catch (Exception e) {
      response.setStatus(400);
      response.getWriter().print(e);
    }
  }

  private void answer(SessionHandle session, String[] statements, PrintWriter out) throws Exception {
    OperationHandle last = null;
    for (String statement : statements) {
      last = sessions.executeStatement(session, statement, new HashMap<>());
    }
    if (!last.hasResultSet()) {
      return;
    }
    RowSet rows = sessions.fetchResults(last, FetchOrientation.FETCH_NEXT, 1000000, FetchType.QUERY_OUTPUT);
    for (Object[] row : RowSetFactory.create(rows.toTRowSet(), CLIService.SERVER_VERSION)) {
      for (Object value : row) {
        out.print((value == null ? "NULL" : value) + "\0");
      }
      out.print("\1");
    }
  }
}
