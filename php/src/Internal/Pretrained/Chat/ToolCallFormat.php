<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Chat;

use Talario\Exception\ArgumentException;
use Talario\Internal\Pretrained\Text\ChatJson;
use Talario\Internal\Pretrained\Text\ChatTemplate;

/**
 * How a model writes a call. Each value is an example, without its whitespace.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity,kan-defect Each format is an arm of a few matches.
 */
enum ToolCallFormat: string
{
    /** Qwen's too. */
    case Hermes = '<tool_call>{"name":"probe_tool","arguments":{"x":1}}</tool_call>';

    /** From Llama 3.1 on. The call is the whole reply. */
    case Llama = '<|end_header_id|>{"name":"probe_tool","parameters":{"x":1}}<|';

    case MistralList = '[TOOL_CALLS][{"name":"probe_tool","arguments":{"x":1}';
    case MistralWithId = '[TOOL_CALLS]probe_tool[CALL_ID]probe1234[ARGS]{"x":1}';
    case Mistral = '[TOOL_CALLS]probe_tool[ARGS]{"x":1}';

    /** Llama's call has no marker, so its first key shows what it is. llguidance and PCRE read this alike. */
    private const LLAMA_OPENING = '[ \n]{0,4}\{[ \n]{0,8}("type": ?"function",[ \n]{0,8})?"name": ?"';

    /** A name, and then its arguments. If those are cut off, the rest is consumed, so that no call is found in them. */
    private const CALL =
        '/(?:"name": ?"|\[TOOL_CALLS\])(?<name>'
            . Tools::NAME
            . ')[^{]*+(?:(?<arguments>\{(?:[^{}"]++|"(?:[^"\\\\]++|\\\\.)*+"|(?&arguments))*+\})|.*)/s';

    /** The format in which a template writes an earlier call. */
    public static function of(ChatTemplate $template): self
    {
        $parameters = ['type' => 'object', 'properties' => ['x' => ['type' => 'integer', 'description' => 'x']]];
        $tools = new Tools([['name' => 'probe_tool', 'description' => 'x', 'parameters' => $parameters]]);
        $call = ['id' => 'probe1234', 'name' => 'probe_tool', 'arguments' => ['x' => 1]];
        $messages = [['role' => 'user', 'content' => 'x'], ['role' => 'assistant', 'tool_calls' => [$call]]];
        $example = str_replace([' ', "\n"], '', $template->render($messages, false, $tools->definitions));
        foreach (self::cases() as $format) {
            if (str_contains($example, $format->value)) {
                return $format;
            }
        }
        throw new ArgumentException(
            "this model's chat template writes tool calls in an unknown format; the known ones are those of Hermes "
            . 'and Qwen, of Llama 3.1 and later, and of Mistral',
        );
    }

    /**
     * The grammar of a reply.
     *
     * @param array<array-key, int> $special the id of each special token
     * @param bool $isRequired whether the reply must be calls, and not text that calls may follow
     */
    public function grammar(Tools $tools, array $special, bool $isRequired, bool $mayCallSeveral): string
    {
        $text = static fn(string $text): string => ChatJson::encode($text, 'a tool');
        $token = static fn(string $name): string => array_key_exists($name, $special)
            ? "<[{$special[$name]}]>"
            : $text($name);
        $calls = [];
        foreach ($tools->schemas as $name => $schema) {
            $arguments = SchemaGrammar::of($schema, ['object']);
            $calls[] = match ($this) {
                self::Hermes => $text("\n{\"name\": \"{$name}\", \"arguments\": ")
                    . " {$arguments} \"}\\n\" {$token('</tool_call>')}",
                self::Llama => $text("{$name}\"") . " /, ?\"parameters\": ?/ {$arguments} \"}\"",
                self::MistralList => $text("{\"name\": \"{$name}\", \"arguments\": ")
                    . " {$arguments} /(, \"id\": \"[a-zA-Z0-9]{9}\")?\\}/",
                self::MistralWithId => "\"{$name}\" {$token('[CALL_ID]')} /[a-zA-Z0-9]{9}/ {$token(
     '[ARGS]',
 )} {$arguments}",
                self::Mistral => "\"{$name}\" {$token('[ARGS]')} {$arguments}",
            };
        }
        [$marker, $isLlama] = [$token($this->marker()), $this === self::Llama];
        $opening = $isLlama ? "{$marker}? head" : $marker;
        $afterText = array_key_exists($this->marker(), $special) ? "head | TEXT? {$marker}" : 'head';
        $more = static fn(string $separator): string => $mayCallSeveral ? " ({$separator} call)*" : '';
        return implode("\n", [
            $isRequired
                ? "start: {$opening} calls"
                : 'start: TEXT | (' . ($isLlama ? $opening : $afterText) . ') calls',
            'TEXT: /(?s:.*)/',
            'head[lazy]: ' . ($isLlama ? '/' . self::LLAMA_OPENING . '/' : "TEXT {$text($this->marker())}"),
            'calls: ' . match ($this) {
                self::Hermes => 'call' . $more("\"\\n\" {$marker}"),
                self::Llama => 'call',
                self::MistralList => '/ ?\[/ call' . $more('", "') . ' "]"',
                self::MistralWithId, self::Mistral => 'call' . $more($marker),
            },
            'call: ' . implode(' | ', $calls),
        ]);
    }

    /** @return list<string> what ends the text before the calls */
    public function stops(): array
    {
        return match ($this) {
            // The template puts the line break back.
            self::Hermes => [$this->marker(), "\n{$this->marker()}"],
            self::Llama => [],
            default => [$this->marker()],
        };
    }

    /** Where the calls begin in a reply, if they have. */
    public function start(string $reply): ?int
    {
        if ($this === self::Llama) {
            return preg_match('/^(<\|python_tag\|>)?' . self::LLAMA_OPENING . '/', $reply) === 1 ? 0 : null;
        }
        $start = strpos($reply, $this->marker());
        return $start === false ? null : $start;
    }

    /** Whether all of a reply so far may still turn out to be a call. */
    public function isUndecided(string $reply): bool
    {
        return (
            $this === self::Llama
            && strlen($reply) < 64
            && preg_match('/^(<\|python_tag\|>)?\s*(\{|$)/', $reply) === 1
        );
    }

    /** @return list<array{name: string, arguments: array<array-key, mixed>}> the calls that a reply has finished */
    public function parse(string $reply): array
    {
        [$found, $calls] = [[], []];
        $written = substr($reply, $this->start($reply) ?? strlen($reply));
        if (preg_match_all(self::CALL, $written, $found, PREG_SET_ORDER) === false) {
            throw new ArgumentException("the model's tool call cannot be read: " . preg_last_error_msg());
        }
        /** @var array{name: string, arguments?: string} $call */
        foreach ($found as $call) {
            if (array_key_exists('arguments', $call)) {
                $calls[] = ['name' => $call['name'], 'arguments' => SchemaGrammar::value($call['arguments'])];
            }
        }
        return $calls;
    }

    private function marker(): string
    {
        return match ($this) {
            self::Hermes => '<tool_call>',
            self::Llama => '<|python_tag|>',
            default => '[TOOL_CALLS]',
        };
    }
}
