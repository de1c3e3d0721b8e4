<?php

declare(strict_types=1);

namespace Talario\Internal\Console;

use LogicException;
use Symfony\Component\Console\Command\Command;
use Symfony\Component\Console\Exception\InvalidOptionException;
use Symfony\Component\Console\Input\InputOption;
use Talario\Pretrained\Embedder;
use Talario\Pretrained\ImageClassifier;
use Talario\Pretrained\ImageEmbedder;
use Talario\Pretrained\QuestionAnswerer;
use Talario\Pretrained\Reranker;
use Talario\Pretrained\TextClassifier;
use Talario\Pretrained\TextGenerator;
use Talario\Pretrained\TokenClassifier;
use Talario\Pretrained\Transcriber;
use Talario\Pretrained\ZeroShotClassifier;
use Talario\Search\Index;

/**
 * The tasks of the published models in `predict`: the flags that each takes, and the call that it makes.
 *
 * @internal
 */
enum PublishedTask: string
{
    case Embed = 'embed';
    case Rank = 'rank';
    case Search = 'search';
    case Classify = 'classify';
    case ZeroShot = 'zero-shot';
    case Entities = 'entities';
    case Answer = 'answer';
    case Generate = 'generate';
    case ClassifyImage = 'classify-image';
    case EmbedImage = 'embed-image';
    case EmbedCaption = 'embed-caption';
    case ZeroShotImage = 'zero-shot-image';
    case Transcribe = 'transcribe';

    /** @return list<string> */
    public static function names(): array
    {
        return array_map(static fn(self $task): string => $task->value, self::cases());
    }

    /** The task of a model that was saved. */
    public static function of(object $model): ?self
    {
        return match ($model::class) {
            Embedder::class => self::Embed,
            Index::class => self::Search,
            TextClassifier::class => self::Classify,
            ZeroShotClassifier::class => self::ZeroShot,
            TokenClassifier::class => self::Entities,
            QuestionAnswerer::class => self::Answer,
            ImageClassifier::class => self::ClassifyImage,
            default => null,
        };
    }

    public static function addOptions(Command $command): void
    {
        [$one, $many] = [InputOption::VALUE_REQUIRED, InputOption::VALUE_REQUIRED | InputOption::VALUE_IS_ARRAY];
        $command
            ->addOption(
                'task',
                null,
                $one,
                'For a model that Talario did not save: one of ' . implode(', ', self::names()),
            )
            ->addOption('file', null, $many, 'A UTF-8 file whose whole text is one input')
            ->addOption('revision', null, $one, 'A branch, a tag or a commit on the hub')
            ->addOption('query', null, $one, 'The question to answer, or to rank the inputs by')
            ->addOption('label', null, $many, 'A label to choose from, in zero-shot classification')
            ->addOption('top-k', null, $one, 'How many labels or documents to print')
            ->addOption('max-new-tokens', null, $one, 'The most tokens to generate')
            ->addOption('num-beams', null, $one, 'The width of the beam search')
            ->addOption('language', null, $one, "The recording's language; by default, it is detected")
            ->addOption('segments', null, InputOption::VALUE_NONE, 'Transcribe into segments with times')
            ->addOption('translate', null, InputOption::VALUE_NONE, 'Transcribe into English');
    }

    /** @return list<string> which of those flags are given, apart from the task */
    public static function given(Flags $flags): array
    {
        $given = array_filter(
            [
                'query' => $flags->text('query'),
                'label' => $flags->texts('label'),
                'top-k' => $flags->integer('top-k'),
                'max-new-tokens' => $flags->integer('max-new-tokens'),
                'num-beams' => $flags->integer('num-beams'),
                'language' => $flags->text('language'),
                'segments' => $flags->bool('segments'),
                'translate' => $flags->bool('translate'),
                'file' => $flags->texts('file'),
                'revision' => $flags->text('revision'),
            ],
            static fn(mixed $value): bool => !in_array($value, [null, [], false], true),
        );
        return array_keys($given);
    }

    /** Refuses a flag that the task would ignore, and the lack of one that it needs. */
    public function check(Flags $flags): void
    {
        [$given, [$required, $optional]] = [self::given($flags), $this->flags()];
        $missing = array_diff($required, $given);
        $unused = array_diff($given, $required, $optional, $this === self::Search ? [] : ['revision']);
        if ($missing !== [] || $unused !== []) {
            $fault = $missing === []
                ? 'takes no --' . implode(' or --', $unused)
                : 'needs --' . implode(' and --', $missing);
            throw new InvalidOptionException("{$this->value} {$fault}");
        }
    }

    public function load(string $source, ?string $revision): object
    {
        return match ($this) {
            self::Embed => Embedder::load($source, $revision),
            self::Rank => Reranker::load($source, $revision),
            self::Search => Index::load($source),
            self::Classify => TextClassifier::load($source, $revision),
            self::ZeroShot => ZeroShotClassifier::load($source, $revision),
            self::Entities => TokenClassifier::load($source, $revision),
            self::Answer => QuestionAnswerer::load($source, $revision),
            self::Generate => TextGenerator::load($source, $revision),
            self::ClassifyImage => ImageClassifier::load($source, $revision),
            self::EmbedImage, self::EmbedCaption, self::ZeroShotImage => ImageEmbedder::load($source, $revision),
            self::Transcribe => Transcriber::load($source, $revision),
        };
    }

    /** One input's result. Probabilities are objects, since labels such as 0 and 1 would make them a list in JSON. */
    public function run(object $model, string $input, Flags $flags): mixed
    {
        [$query, $labels] = [(string) $flags->text('query'), $flags->texts('label')];
        [$topK, $beams] = [$flags->integer('top-k'), $flags->integer('num-beams')];
        $given = static fn(string $name, ?int $value): array => $value === null ? [] : [$name => $value];
        return match (true) {
            $model instanceof Embedder => $model->embed($input)->toArray(),
            $model instanceof Reranker => $model->rank($query, [$input])[0],
            $model instanceof Index => $model->search($input, ...$given('topK', $topK)),
            $model instanceof TextClassifier, $model instanceof ImageClassifier => (object) $model->predictProba(
                [$input],
                $topK,
            )[0],
            $model instanceof ZeroShotClassifier => (object) $model->predictProba([$input], $labels)[0],
            $model instanceof TokenClassifier => $model->predict([$input])[0],
            $model instanceof QuestionAnswerer => $model->answer($query, $input),
            $model instanceof TextGenerator => $model->generate(
                $input,
                ...$given('maxNewTokens', $flags->integer('max-new-tokens')),
                numBeams: $beams,
            ),
            $model instanceof ImageEmbedder => match ($this) {
                self::ZeroShotImage => (object) $model->predictProba([$input], $labels)[0],
                self::EmbedCaption => $model->embedText($input)->toArray(),
                default => $model->embed($input)->toArray(),
            },
            $model instanceof Transcriber => ($flags->bool('segments')
                ? $model->segments(...)
                : $model->transcribe(...))(
                $input,
                $flags->text('language'),
                $flags->bool('translate') ? 'translate' : null,
                $beams,
            ),
            default => throw new LogicException('load() gives no other class'),
        };
    }

    /** @return array{list<string>, list<string>} the flags that it needs, and those that it may have */
    private function flags(): array
    {
        return match ($this) {
            self::Embed, self::Entities, self::EmbedCaption => [[], ['file']],
            self::Rank, self::Answer => [['query'], ['file']],
            self::Search, self::Classify => [[], ['file', 'top-k']],
            self::ZeroShot => [['label'], ['file']],
            self::Generate => [[], ['file', 'max-new-tokens', 'num-beams']],
            self::ClassifyImage => [[], ['top-k']],
            self::EmbedImage => [[], []],
            self::ZeroShotImage => [['label'], []],
            self::Transcribe => [[], ['language', 'num-beams', 'segments', 'translate']],
        };
    }
}
