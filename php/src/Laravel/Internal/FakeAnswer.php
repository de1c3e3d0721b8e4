<?php

declare(strict_types=1);

namespace Talario\Laravel\Internal;

use Closure;
use Talario\Exception\ArgumentException;
use Talario\Internal\Support\TypeCheck;
use Talario\Tensor;

/**
 * What a faked model answers, in the form that each call returns.
 *
 * @internal
 */
final class FakeAnswer
{
    public function __construct(
        private readonly string $name,
        private readonly mixed $answer,
    ) {}

    /** @return bool|int|float|string|list<mixed> a label, or a token classifier's entities */
    public function label(mixed $input): bool|int|float|string|array
    {
        /** @var mixed $given */
        $given = $this->given([$input]);
        if (is_array($given) && array_is_list($given) && count(array_filter($given, is_array(...))) === count($given)) {
            return $given;
        }
        $answer = $this->checked($given);
        if (!is_array($answer)) {
            return $answer;
        }
        arsort($answer);
        return array_keys($answer)[0];
    }

    /** @return array<array-key, float> */
    public function probabilities(mixed $input): array
    {
        $answer = $this->to($input);
        return is_array($answer) ? $answer : [is_string($answer) ? $answer : (string) json_encode($answer) => 1.0];
    }

    /** @return list<float> */
    public function vector(mixed $input): array
    {
        $answer = $this->to($input);
        return is_array($answer)
            ? array_values($answer)
            : throw new ArgumentException("embed: the fake answer of '{$this->name}' must be a list of numbers");
    }

    /**
     * The answer as it was given, for a method that has one result in all.
     *
     * @param list<mixed> $inputs
     */
    public function result(string $method, array $inputs): mixed
    {
        $example = in_array($method, ['generate', 'transcribe'], true) ? '' : [];
        return TypeCheck::like($this->given($inputs), $example, "{$method}: the fake answer of '{$this->name}'");
    }

    /** @param list<mixed> $inputs */
    private function given(array $inputs): mixed
    {
        return $this->answer instanceof Closure ? ($this->answer)(...$inputs) : $this->answer;
    }

    /** @return bool|int|float|string|array<array-key, float> */
    private function to(mixed $input): bool|int|float|string|array
    {
        return $this->checked($this->given([$input]));
    }

    /** @return bool|int|float|string|array<array-key, float> */
    private function checked(mixed $answer): bool|int|float|string|array
    {
        $subject = "the fake answer of '{$this->name}'";
        return match (true) {
            is_scalar($answer) => $answer,
            $answer instanceof Tensor => $this->checked($answer->toArray()),
            is_array($answer) && $answer !== [] => array_combine(
                array_keys($answer),
                TypeCheck::floats($answer, $subject),
            ),
            default => throw new ArgumentException(
                "{$subject} must be a label, a number or an array of numbers, not " . get_debug_type($answer),
            ),
        };
    }
}
