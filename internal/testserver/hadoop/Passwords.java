import javax.security.sasl.AuthenticationException;
import org.apache.hive.service.auth.PasswdAuthenticationProvider;

public class Passwords implements PasswdAuthenticationProvider {
  public void authenticate(String user, String password) throws AuthenticationException {
    if (!password.equals("secret")) {
      throw new AuthenticationException("wrong password");
    }
  }

  /** Hive 1.2 and 3 spell it so. */
  public void Authenticate(String user, String password) throws AuthenticationException {
    authenticate(user, password);
  }
}
