function matprobe_serve(rows, cols, apply, apply_transpose, field)
% MATPROBE_SERVE  Be a matprobe worker.
%   APPLY(X) returns A*X for a block of columns. APPLY_TRANSPOSE(X), which may be
%   left out or [], returns A'*X. If A is complex, FIELD must be 'complex'.
%
%   If MATPROBE_ADDRESS is HOST:PORT in the environment, it connects there with
%   MATPROBE_TOKEN; Octave needs its instrument-control package for that.
%   Otherwise it talks on stdin and stdout, which only Octave can.

  address = regexp(getenv('MATPROBE_ADDRESS'), '^(.+):(\d+)$', 'tokens', 'once');
  if isempty(address)
    receive = @(n) fread(stdin, n, 'uint8=>uint8');
    send = @send_to_stdout;
  else
    link = tcpclient(address{1}, str2double(address{2}), 'Timeout', 1e6);
    receive = @(n) read(link, n, 'uint8');
    send = @(bytes) write(link, bytes);
  end
  parts = 1 + (nargin > 4 && strcmp(field, 'complex'));
  types = {'f8', 'c16'};
  hello = struct('matprobe', 1, 'rows', rows, 'cols', cols, 'transpose', nargin > 3 && ~isempty(apply_transpose), ...
                 'dtype', types{parts}, 'token', getenv('MATPROBE_TOKEN'));
  send([uint8(jsonencode(hello)), 10]);

  while true
    head = reshape(receive(8), 1, []);
    if numel(head) < 8
      return
    end
    k = double(typecast(head(5:8), 'uint32'));
    if strcmp(char(head(1:4)), 'MULT')
      [f, n, m] = deal(apply_transpose, rows, cols);
    else
      [f, n, m] = deal(apply, cols, rows);
    end
    X = typecast(receive(8 * parts * n * k), 'double');
    if parts == 2
      X = complex(X(1:2:end), X(2:2:end));
    end
    X = reshape(X, n, k);
    try
      evalc('Y = f(X);');  % keeps the solver's prints off stdout
      assert(isreal(Y) || parts == 2, 'the product is complex, so the fifth argument of matprobe_serve must be ''complex''');
      assert(isequal(size(Y), [m, k]), 'the product must be a %d-by-%d matrix', m, k);
      Y = full(double(Y(:).'));
      if parts == 2
        Y = reshape([real(Y); imag(Y)], 1, []);
      end
      answer = frame('OKAY', k, typecast(Y, 'uint8'));
    catch failure
      text = unicode2native(failure.message, 'UTF-8');
      answer = frame('FAIL', numel(text), text);
    end
    send(answer);
  end
end

function bytes = frame(tag, count, body)
  bytes = [uint8(tag), typecast(uint32(count), 'uint8'), body];
end

function send_to_stdout(bytes)
  fwrite(stdout, bytes);
  fflush(stdout);
end
