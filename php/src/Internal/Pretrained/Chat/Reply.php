<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Chat;

use Generator;
use Talario\Exception\ArgumentException;
use Talario\Internal\Pretrained\Text\BeamSearch;
use Talario\Internal\Pretrained\Text\Generation;
use Talario\Internal\Pretrained\Text\Sampler;
use Talario\Internal\Pretrained\Text\StreamingDecoder;
use Talario\Pretrained\Completion;

/**
 * Turns the tokens of one generation into its reasoning, its text and its tool calls, as they come.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity,kan-defect A reply is text, JSON, or text and then calls.
 */
final class Reply
{
    /** @var list<int> */
    private array $ids = [];

    /** What has been given out. */
    private string $text = '';

    /** Text that is held back, since it may be the start of a call. */
    private string $undecided = '';

    private bool $isCalling = false;

    /** Whether the latest token belongs to the reasoning. */
    private bool $isReasoning = false;

    /**
     * @param list<int> $prompt as the model read it. With an encoder, the generation starts from other tokens.
     * @param ?ToolCallFormat $format of the constraint's calls. A constraint without one is to JSON.
     */
    public function __construct(
        private readonly array $prompt,
        public readonly Generation $generation,
        private readonly StreamingDecoder $decoder,
        private readonly ?Constraint $constraint = null,
        private readonly ?ToolCallFormat $format = null,
        private readonly ?Reasoning $reasoning = null,
    ) {}

    /**
     * @template K
     * @param Generator<K, string, mixed, Completion> $pieces
     */
    public static function whole(Generator $pieces): Completion
    {
        iterator_count($pieces);
        return $pieces->getReturn();
    }

    /** @return Generator<int, string, mixed, Completion> the pieces of the text */
    public function stream(BeamSearch|Sampler $search): Generator
    {
        $parts = $this->parts($search);
        foreach ($parts as $kind => $piece) {
            if ($kind === 'text' && $piece !== '') {
                yield $piece;
            }
        }
        $this->expectText();
        return $parts->getReturn();
    }

    /** @return Generator<'reasoning'|'text', string, mixed, Completion> a piece for each token, which may be empty */
    public function parts(BeamSearch|Sampler $search): Generator
    {
        $ids = $search instanceof Sampler
            ? $this->generation->sample($search)
            : $search->run($this->generation, $this->wouldStop(...));
        foreach ($ids as $id) {
            $piece = $this->add($id);
            yield $this->isReasoning ? 'reasoning' : 'text' => $piece;
            if ($this->hasEnded()) {
                break;
            }
        }
        yield 'text' => $this->finish();
        return $this->completion();
    }

    /**
     * Runs several replies of one model to their ends. They step together.
     *
     * @param non-empty-list<self> $replies
     * @param list<Sampler> $samplers one for each
     */
    public static function together(array $replies, array $samplers): void
    {
        $runs = array_map(static fn(self $reply): Generation => $reply->generation, $replies);
        foreach (Generation::sampleTogether($runs, $samplers) as $at => $id) {
            $replies[$at]->add($id);
            if ($replies[$at]->hasEnded()) {
                $runs[$at]->stop();
            }
        }
        array_map(static fn(self $reply): string => $reply->finish(), $replies);
    }

    /** The whole text, for a caller who sees no reasoning and would take an empty text for the answer. */
    public function expectText(string $subject = 'generate'): string
    {
        $hasOnlyReasoned = $this->text === '' && !$this->isCalling && $this->answer($this->ids) !== $this->ids;
        if ($hasOnlyReasoned && $this->isCutOff()) {
            throw new ArgumentException(
                "{$subject}: the model is still reasoning after {$this->generation->maxNewTokens} tokens; raise "
                . 'maxNewTokens, or pass enableThinking: false',
            );
        }
        return $this->text;
    }

    /** @return string the text or the reasoning that is now certain */
    public function add(int $id): string
    {
        $this->ids[] = $id;
        $answer = $this->answer($this->ids);
        $this->isReasoning = $answer === [];
        if ($this->isReasoning) {
            return $this->reasoning?->add($id) ?? '';
        }
        $this->constraint?->follow($answer);
        if ($this->constraint === null) {
            return $this->release($this->decoder->add($id));
        }
        $written = $this->constraint->text;
        if ($this->format === null) {
            // JSON is given exactly as the grammar saw it, once its last character is whole.
            $fresh = substr($written, strlen($this->text));
            return $this->release(preg_match('//u', $fresh) === 1 ? $fresh : '');
        }
        if ($this->isCalling) {
            return '';
        }
        $this->undecided .= $this->decoder->add($id);
        $start = $this->format->start($written);
        if ($start === null && $this->format->isUndecided($written)) {
            return '';
        }
        $piece = match ($start) {
            null => $this->undecided,
            0 => '',
            default => $this->undecided . rtrim($this->decoder->finish(), "\n"),
        };
        [$this->undecided, $this->isCalling] = ['', $start !== null];
        return $this->release($piece);
    }

    /** Whether it needs no more tokens, though the model has not ended it. */
    public function hasEnded(): bool
    {
        return $this->decoder->hasStopped && !$this->isCalling || $this->constraint?->isFinished() === true;
    }

    /** @return string the text that was still held back at the end */
    public function finish(): string
    {
        return $this->isCalling ? '' : $this->release($this->undecided . $this->decoder->finish());
    }

    public function completion(): Completion
    {
        $calls = [];
        foreach ($this->format?->parse($this->constraint->text ?? '') ?? [] as $at => $call) {
            // Mistral's templates take only 9 letters and digits. A seed repeats the ids too.
            $calls[] = ['id' => substr(hash('xxh3', serialize([$this->prompt, $this->ids, $at])), 0, 9)] + $call;
        }
        $reason = match (true) {
            $this->isCutOff() => 'length',
            $calls !== [] => 'tool_calls',
            default => 'stop',
        };
        return new Completion(
            $this->text,
            $calls,
            $reason,
            count($this->prompt),
            count($this->ids),
            $this->reasoning->text ?? '',
        );
    }

    private function isCutOff(): bool
    {
        return count($this->ids) === $this->generation->maxNewTokens && !$this->hasEnded();
    }

    /** @param list<int> $ids */
    private function wouldStop(array $ids): bool
    {
        return $this->decoder->wouldStop($this->answer($ids));
    }

    /**
     * @param list<int> $ids
     * @return list<int> those after the reasoning
     */
    private function answer(array $ids): array
    {
        return $this->reasoning === null ? $ids : $this->reasoning->answer($ids) ?? [];
    }

    private function release(string $piece): string
    {
        // The template puts back the line breaks that follow the reasoning.
        $piece = $this->text === '' && $this->answer($this->ids) !== $this->ids ? ltrim($piece, "\n") : $piece;
        $this->text .= $piece;
        return $piece;
    }
}
