<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Lora;

use Talario\Exception\ArgumentException;
use Talario\Internal\Pretrained\Chat\Tools;
use Talario\Internal\Pretrained\TaskInputs;
use Talario\Internal\Support\Memory;
use Talario\Pretrained\Tokenizer;

/**
 * Finds the assistant's tokens in conversations. Each turn is learned after exactly the prompt that generation would
 * give it. Turns share a sequence, unless the template rewrites earlier ones, as Qwen 3's and Mistral's do.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Templates differ in what they keep of a prompt.
 */
final class AssistantTurns
{
    private const PLACEHOLDER = "\u{E000}";

    /** @param list<int> $endIds */
    public function __construct(
        private readonly Tokenizer $tokenizer,
        private readonly array $endIds,
        private readonly int $maxTokens,
    ) {}

    /**
     * @param iterable<mixed, mixed> $conversations each a list of messages, or an array with `messages` and `tools`
     * @param string $noun what an error calls one
     * @return list<string> sequences of packed int32: a token's id if it is the assistant's, and else its complement
     */
    public function sequences(iterable $conversations, string $noun): array
    {
        $sequences = [];
        // @mago-expect analysis:mixed-assignment(2)
        foreach ($conversations as $key => $conversation) {
            try {
                array_push($sequences, ...$this->read($conversation));
            } catch (ArgumentException $error) {
                $key = is_scalar($key) ? (string) $key : '?';
                throw new ArgumentException("fineTune: {$noun} '{$key}': {$error->getMessage()}", previous: $error);
            }
        }
        return $sequences === [] ? throw new ArgumentException("fineTune: there is no {$noun}") : $sequences;
    }

    /** @return list<string> */
    private function read(mixed $conversation): array
    {
        $own = self::items($conversation, 'it');
        $messages = array_key_exists('messages', $own) ? self::items($own['messages'], 'its messages') : $own;
        $tools = (new Tools(
            array_key_exists('messages', $own) ? self::items($own['tools'] ?? [], 'its tools') : [],
        ))->definitions;
        [$sequences, $ids, $marked, $before] = [[], [], [], []];
        /** @var mixed $message */
        foreach ($messages as $key => $message) {
            if (!is_array($message) || !array_key_exists('role', $message)) {
                throw new ArgumentException("message '{$key}' must be an array with a role and content");
            }
            if ($message['role'] === 'assistant' && ($message['weight'] ?? 1) !== 0) {
                if (($message['weight'] ?? 1) !== 1) {
                    throw new ArgumentException("the weight of message '{$key}' must be 0 or 1");
                }
                [$next, $first] = $this->turn($before, [$key => $message], $tools);
                if (count($ids) > $first || array_diff_assoc($ids, $next) !== []) {
                    [$sequences[], $marked] = [pack('l*', ...$marked), []];
                }
                for ($ids = $next, $at = count($marked); $at < count($ids); $at++) {
                    $marked[] = $at < $first ? ~$ids[$at] : $ids[$at];
                }
            }
            $before[$key] = $message;
        }
        Memory::expect(64 * count($marked), 'the conversations');
        return (
            $marked === []
                ? throw new ArgumentException("it has no message with the role 'assistant' to learn from")
                : [...$sequences, pack('l*', ...$marked)]
        );
    }

    /**
     * @param array<array-key, mixed> $before the messages before a turn
     * @param array<array-key, mixed> $turn its one message
     * @param list<array{function: array{name: string, ...}, ...}> $tools
     * @return array{list<int>, int} the prompt and the reply up to its end token, and where the reply begins
     */
    private function turn(array $before, array $turn, array $tools): array
    {
        $template = $this->tokenizer->template();
        [$prompt, $whole] = [
            $template->render($before, true, $tools),
            $template->render($before + $turn, false, $tools),
        ];
        $opening = $prompt;
        if (!str_starts_with($whole, $opening)) {
            $blank = array_fill_keys(array_keys($turn), ['role' => 'assistant', 'content' => self::PLACEHOLDER]);
            $opening = $template->render($before + $blank, false, $tools);
            $opening = rtrim(substr($opening, 0, (int) strrpos($opening, self::PLACEHOLDER)), ' ');
        }
        if ($opening === '' || !str_starts_with($whole, $opening)) {
            throw new ArgumentException("the chat template does not show where an assistant's turn begins");
        }
        $encode = fn(string $text): array => $this->tokenizer->encode($text, false, $this->maxTokens + 1);
        $ids = $encode($prompt . substr($whole, strlen($opening)));
        if (count($ids) > $this->maxTokens) {
            throw new ArgumentException("it is longer than the model's context of {$this->maxTokens} tokens");
        }
        // The prompt's last token may have merged with the reply's first.
        $own = $encode($prompt);
        $first = max(1, array_key_first(array_diff_assoc($own, $ids)) ?? count($own));
        $end = array_key_last(array_intersect(array_slice($ids, $first, preserve_keys: true), $this->endIds));
        if ($first >= count($ids)) {
            throw new ArgumentException("an assistant's turn has no tokens");
        }
        return [$end === null ? $ids : array_slice($ids, 0, $end + 1), $first];
    }

    /** @return array<array-key, mixed> */
    private static function items(mixed $items, string $subject): array
    {
        return is_iterable($items)
            ? TaskInputs::keyed($items)
            : throw new ArgumentException("{$subject} must be a list, not " . get_debug_type($items));
    }
}
