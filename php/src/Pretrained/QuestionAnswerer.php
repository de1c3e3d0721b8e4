<?php

declare(strict_types=1);

namespace Talario\Pretrained;

use Override;
use Talario\Exception\ArgumentException;
use Talario\Internal\Pretrained\Family;
use Talario\Internal\Pretrained\PublishedModel;
use Talario\Internal\Pretrained\Repository;
use Talario\Internal\Pretrained\Text\AnswerSpans;
use Talario\Internal\Pretrained\Text\TextFamily;
use Talario\Internal\Pretrained\Text\Texts;
use Talario\Internal\Pretrained\Text\TokenTagger;
use Talario\Internal\Pretrained\Text\Vocabulary;
use Talario\Internal\Support\Check;

/**
 * Finds the passage of a text that answers a question. A long text is read whole, in overlapping windows.
 *
 * @extends PublishedModel<TokenTagger>
 */
final class QuestionAnswerer extends PublishedModel
{
    /** How many windows run at a time. */
    private const BATCH = 8;

    private readonly Vocabulary $vocabulary;

    private function __construct(Repository $repository)
    {
        $family = Family::find($repository, TextFamily::CLASSIFIERS);
        $family->expectHead('QuestionAnswering');
        $this->vocabulary = new Vocabulary($repository);
        $loader = $family->loader();
        $model = new TokenTagger($family->spec, $loader, hasHead: true);
        $model->head = $loader->linear('answerHead', $family->spec->width, 2);
        parent::__construct($repository, $loader, $model);
    }

    /**
     * The offsets count bytes, so `substr($text, $start, $end - $start)` is the answer. If there is none, it is empty.
     *
     * @param int $maxAnswerLen the most tokens in an answer
     * @param bool $handleImpossibleAnswer whether the model may find that the text has no answer
     * @param bool $alignToWords whether to extend an answer to whole words. Turn it off for a language without
     *     spaces, unless the model has BERT's tokenizer.
     * @param ?int $maxSeqLen the tokens in a window, with the question; by default 384, or the model's limit if less
     * @param ?int $docStride the tokens that a window shares with the next; by default 128, or half a window if less
     * @return array{answer: string, start: int, end: int, score: float}
     */
    public function answer(
        string $question,
        string $text,
        int $maxAnswerLen = 15,
        bool $handleImpossibleAnswer = false,
        bool $alignToWords = true,
        ?int $maxSeqLen = null,
        ?int $docStride = null,
    ): array {
        Texts::expect(['question' => $question, 'text' => $text]);
        $limit = $this->vocabulary->limit($this->model->body()->spec->maxTokens);
        $maxSeqLen ??= min(384, $limit);
        Check::atLeast('answer', 1, ['maxAnswerLen' => $maxAnswerLen]);
        Check::between('answer', 1, $limit, ['maxSeqLen' => $maxSeqLen]);
        Check::between('answer', 0, $maxSeqLen, ['docStride' => $docStride ?? 0]);

        [$template, $asked] = [
            $this->vocabulary->template(isPair: true),
            $this->vocabulary->encode($question, false, $limit),
        ];
        $room = $maxSeqLen - $template->size - count($asked);
        if (trim($question) === '' || (4 * $room) < $maxSeqLen) {
            $fault = trim($question) === ''
                ? 'is empty'
                : "takes over three quarters of a window of {$maxSeqLen} tokens";
            throw new ArgumentException("answer: the question {$fault}");
        }
        $tokens = $this->vocabulary->tokenize($text);
        // Each window moves on by a quarter or more, however long the question is.
        $windows = $tokens->windows($room, min($docStride ?? min(128, intdiv($maxSeqLen, 2)), intdiv(3 * $room, 4)));
        $spans = new AnswerSpans($text, $tokens, $maxAnswerLen, $alignToWords);
        foreach (array_chunk($windows, self::BATCH, preserve_keys: true) as $batch) {
            $rows = array_map(static fn(array $ids): array => [$asked, $ids], array_values($batch));
            $logits = array_combine(
                array_keys($batch),
                $this->onDevice(fn(): array => $template->inBatches($rows, self::BATCH, $this->model->tag(...))),
            );
            foreach ($logits as $start => $own) {
                $spans->add(
                    $start,
                    $own->narrow(0, 0, 1),
                    $own->narrow(0, $template->secondAt(count($asked)), count($batch[$start])),
                );
            }
        }
        return $spans->best($handleImpossibleAnswer);
    }

    #[Override]
    protected static function of(Repository $repository): static
    {
        return new self($repository);
    }
}
