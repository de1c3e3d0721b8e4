<?php

declare(strict_types=1);

namespace Talario\Pretrained;

use Override;
use Talario\Dataset;
use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Metrics\Accuracy;
use Talario\Internal\Pretrained\Family;
use Talario\Internal\Pretrained\FineTuning;
use Talario\Internal\Pretrained\LabelConfig;
use Talario\Internal\Pretrained\Repository;
use Talario\Internal\Pretrained\TaskInputs;
use Talario\Internal\Pretrained\Text\AnnotatedText;
use Talario\Internal\Pretrained\Text\Entities;
use Talario\Internal\Pretrained\Text\TextFamily;
use Talario\Internal\Pretrained\Text\Texts;
use Talario\Internal\Pretrained\Text\TokenizedText;
use Talario\Internal\Pretrained\Text\TokenTagger;
use Talario\Internal\Pretrained\Text\TokenWindows;
use Talario\Internal\Pretrained\Text\Vocabulary;
use Talario\Internal\Pretrained\TunableModel;
use Talario\Internal\Support\Check;
use Talario\Tensor;
use Talario\Training\History;

/**
 * Finds named entities in texts with a published encoder. A long text is read whole, in overlapping windows.
 *
 * An entity's offsets count bytes, so `substr($text, $start, $end - $start)` is its text.
 *
 * @extends TunableModel<TokenTagger>
 */
final class TokenClassifier extends TunableModel
{
    protected const HEAD = 'tokenHead';

    /** Texts are tagged in groups of about this many tokens, since each token takes some of PHP's memory. */
    private const TOKENS_AT_ONCE = 1 << 16;

    private readonly string $architecture;
    private readonly Vocabulary $vocabulary;
    private readonly TokenWindows $windows;

    private function __construct(Repository $repository)
    {
        $family = Family::find($repository, TextFamily::ENCODERS);
        $this->architecture = $family::ARCHITECTURE . 'ForTokenClassification';
        $this->vocabulary = new Vocabulary($repository);
        $this->windows = new TokenWindows($this->vocabulary, $family->spec->maxTokens);
        [$loader, $hasHead] = [$family->loader(), $family->hasHead('TokenClassification')];
        $model = new TokenTagger($family->spec, $loader, $hasHead);
        $labels = $hasHead
            ? LabelConfig::read($repository->config(), 'id2label', $loader->find(self::HEAD)?->size(0) ?? 1)
            : new LabelEncoder([]);
        parent::__construct($repository, $loader, $model, $labels);
    }

    /**
     * @param Dataset|iterable<array-key, string> $texts
     * @param ?string $aggregationStrategy how a word of several tokens is tagged: by its 'first' token, by their
     *     'average' or by the surest ('max'). With 'simple', each token is tagged on its own. The default is 'first'
     *     for BERT's tokenizer, and 'simple' for others, whose words may include punctuation or a whole CJK sentence.
     * @param ?string $column a dataset's column of texts, if it has several
     * @return array<array-key, list<array{label: string, text: string, start: int, end: int, score: float}>> under each
     *     text's key, its entities in order
     */
    public function predict(
        Dataset|iterable $texts,
        int $batchSize = 32,
        ?string $aggregationStrategy = null,
        ?string $column = null,
    ): array {
        $strategy = $aggregationStrategy ?? ($this->vocabulary->isWordPiece() ? 'first' : 'simple');
        Check::oneOf('predict', 'aggregationStrategy', $strategy, Entities::STRATEGIES);
        $find = fn(array $some): array => $this->infer(fn(): array => $this->find($some, $batchSize, $strategy));
        return TaskInputs::map($texts, $column, $find);
    }

    /**
     * The F1 score of the entities. One counts as found only if its label, start and end are all right.
     *
     * @param Dataset|iterable<array<string, mixed>> $data as for `fineTune()`
     */
    public function score(
        Dataset|iterable $data,
        int $batchSize = 32,
        ?string $aggregationStrategy = null,
        ?string $column = null,
    ): float {
        $texts = AnnotatedText::all($data, $column);
        Check::atLeast('score', 1, ['the rows' => count($texts)]);
        $name = static fn(array $entity): string => "{$entity['start']} {$entity['end']} {$entity['label']}";
        [$right, $total] = [0, 0];
        foreach ($this->predict(array_column($texts, 'text'), $batchSize, $aggregationStrategy) as $at => $found) {
            $right += count(array_intersect(array_map($name, $found), array_map($name, $texts[$at]->entities)));
            $total += count($found) + count($texts[$at]->entities);
        }
        return $total === 0 ? 1.0 : (2.0 * $right) / $total;
    }

    /**
     * Trains on texts with known entities. If they have a type that the model lacks, it first gets a new head for
     * their types.
     *
     * Each example has a `text` and its `entities`: a list in the form that `predict()` gives, or a tag for each
     * word, as a list or as in 'B-PER I-PER O'. In a dataset they are the label, and a list is written as JSON.
     *
     * @param Dataset|iterable<array<string, mixed>> $data
     * @param float $lr the learning rate, which decays linearly to 0. A new head gets at least 0.002.
     * @param Dataset|iterable<array<string, mixed>>|null $validation
     * @param ?int $shards how many parts a batch is cut into, as for `Trainer::fit()`
     */
    public function fineTune(
        Dataset|iterable $data,
        int $epochs = 3,
        int $batchSize = 16,
        float $lr = 5e-5,
        bool $freezeBody = false,
        Dataset|iterable|null $validation = null,
        ?string $column = null,
        ?int $shards = null,
    ): History {
        $texts = AnnotatedText::all($data, $column);
        $tuning = new FineTuning(count($texts), $epochs, $batchSize, $lr, $freezeBody, $shards);
        $tags = AnnotatedText::tagSet($texts, $this->labels);
        $train = $this->windows->dataset($texts, $tags);
        $validation = $validation === null
            ? null
            : $this->windows->dataset(AnnotatedText::all($validation, $column), $tags);
        $accuracy = static fn(Tensor $logits, Tensor $actual): float => Accuracy::of($actual, $logits->argmax(1));
        return $this->train($tuning, $tags, $train, $validation, ['accuracy' => $accuracy]);
    }

    /**
     * The examples as `module()` takes them: a row for each window, with each token's position in `classes()` as its
     * label. Special tokens and padding have -100, which cross-entropy ignores.
     *
     * @param Dataset|iterable<array<string, mixed>> $data as for `fineTune()`
     */
    public function dataset(Dataset|iterable $data, ?string $column = null): Dataset
    {
        return $this->windows->dataset(AnnotatedText::all($data, $column), $this->labels);
    }

    #[Override]
    protected static function of(Repository $repository): static
    {
        return new self($repository);
    }

    #[Override]
    protected function labelSettings(LabelEncoder $labels): array
    {
        return ['problem_type' => null] + LabelConfig::forTransformers($labels, $this->architecture);
    }

    /**
     * @param array<array-key, mixed> $texts
     * @return list<list<array{label: string, text: string, start: int, end: int, score: float}>>
     */
    private function find(array $texts, int $batchSize, string $strategy): array
    {
        [$entities, $group, $tokenized, $size] = [[], [], [], 0];
        foreach (Texts::expect($texts) as $key => $text) {
            $tokens = $this->vocabulary->tokenize($text);
            [$group[], $tokenized[], $size] = [$text, $tokens, $size + count($tokens->ids)];
            if ($size >= self::TOKENS_AT_ONCE || $key === array_key_last($texts)) {
                array_push($entities, ...$this->tag($group, $tokenized, $batchSize, $strategy));
                [$group, $tokenized, $size] = [[], [], 0];
            }
        }
        return $entities;
    }

    /**
     * @param list<string> $texts
     * @param list<TokenizedText> $tokenized
     * @return list<list<array{label: string, text: string, start: int, end: int, score: float}>>
     */
    private function tag(array $texts, array $tokenized, int $batchSize, string $strategy): array
    {
        $logits = $this->windows->logits($tokenized, $batchSize, $this->model->tag(...));
        return (
            $logits === null
                ? array_fill(0, count($texts), [])
                : Entities::find($texts, $tokenized, $logits->softmax(1), $this->labels->names, $strategy)
        );
    }
}
